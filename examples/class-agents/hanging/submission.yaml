team: Holding Pattern
policy_entry_point: policy:Policy
