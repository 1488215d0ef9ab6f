# What the recorder has written to its bag.
string bag
uint64 steps
uint64 episodes
