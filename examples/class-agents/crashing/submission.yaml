team: Off By One
policy_entry_point: policy:Policy
