# A skill's present or last run. An idle skill repeats it.
string name
uint64 episode  # 0 if it has yet to run.
uint64 seed
uint32 steps
float64 termination_probability
uint64 take_over  # An ID if a person drives it, otherwise 0.
Outcome outcome   # UNKNOWN while it runs.
string model_file # The name of the file that is behind the skill now. Empty for a script.
