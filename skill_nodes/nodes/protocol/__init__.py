"""How the nodes talk to each other: goals, leases and their topics."""
