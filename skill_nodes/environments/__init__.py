"""Any skill of a procedure as a Gymnasium environment."""
