# What the bridge commanded during one tick. A group that is not listed stopped, or held.
uint64 tick
string[] groups
string[] holders   # For each group, whose command it was.
uint64[] answered  # For each group, the tick of the observation that the command answered.
float64[] values   # The groups' values, joined.
