# The whole world at one tick, from the bridge to the recorder. It comes again after each claim.
uint64 serial      # Rises by 1 with each tick and each reset, so that a lost message shows.
uint64 tick
int64 clock        # The bridge's time at this tick, in ns.
string[] holders   # Of the leases that name an episode.
uint64[] episodes  # Of each holder.

float64[] values    # As in Observation, and so are `stamps` and `lag`.
float64[] stamps
float64 lag
Reading[] readings  # The other observations: those that are new and, after a claim, all.

string[] groups     # Those that were driven during the tick that led here.
float64[] commands  # Their values, joined.
