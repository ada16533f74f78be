team: Level Headed
policy_entry_point: agents:Sidestep
