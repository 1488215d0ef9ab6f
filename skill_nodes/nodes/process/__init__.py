"""What every node's process is made of: its transport, its executor and its end."""
