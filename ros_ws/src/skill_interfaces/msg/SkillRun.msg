# One run of a skill, from its start to its outcome.
string name
Outcome outcome
uint32 ticks
string model       # The checksum of the model that ran, as "sha256:...". Empty for a script.
string model_file  # The name of the file that it was read from.
string arguments   # The JSON object that the skill was given, or empty.
bool by_hand       # A person drove it, for some or all of its ticks.
