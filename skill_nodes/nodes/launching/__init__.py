"""Starting a procedure's nodes, from a command or from a launch file."""
