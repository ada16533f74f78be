team: Open Mic
policy_entry_point: policy:Policy
