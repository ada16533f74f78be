team: Upside Down
policy_entry_point: agents:Sidestep
env_entry_point: my_env:MyEnv
