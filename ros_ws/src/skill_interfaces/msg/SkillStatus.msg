# A skill's present or last run.
string name
uint64 episode
uint64 seed
uint32 steps
float64 termination_probability
uint64 take_over  # An ID if a person drives it, otherwise 0.
Outcome outcome   # UNKNOWN while it runs.
