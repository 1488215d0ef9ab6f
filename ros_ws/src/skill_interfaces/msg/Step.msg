# One action of a skill and what came of it. The skill's spec names the values.
uint64 episode  # Matches Episode.id.
uint32 run      # How often the skill had already started in this episode.
uint32 index    # Counts this run's steps from 0.
uint64 tick     # The tick at which the observation was made.
float64[] observation
float64[] action
float64 reward
float64[] next_observation
bool terminated
bool truncated
Outcome outcome  # UNKNOWN on every step but the run's last.

# When each observation of the spec was measured, in s since the reset. Empty if all at their tick.
float64[] stamps
float64[] next_stamps
# The observations that are no vectors of float64. Within a run, each comes only when it changes.
Reading[] readings
Reading[] next_readings

# On a run's first message, JSON: its `seed`, `started` tick, `lag`, `arguments` and `previous`.
string context
