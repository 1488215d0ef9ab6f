# How fast a simulation may move. It lapses unless it is repeated.
float64 speed  # Simulated seconds per second; 0 pauses. Real time knows only 0 and not 0.
uint64 steps   # Each increase lets a paused simulation take one tick.
