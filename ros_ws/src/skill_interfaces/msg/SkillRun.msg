# One run of a skill, from its start to its outcome.
string name
Outcome outcome
uint32 ticks
