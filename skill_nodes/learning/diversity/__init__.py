"""From landmarks to a procedure, by finding several different ways to reach each one."""
