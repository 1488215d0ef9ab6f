# From the bridge to the holder of a lease.
uint64 lease
bool held         # False once the lease is refused, released or revoked.
string reason     # Why it is not held, or why the world has ended.
bool fault        # The reason is a broken world, as opposed to an interruption. While the lease is
                  # still held, it is a trip, as of the force limit: the skill must fail.
uint64 tick       # Control periods since the last reset.
float64[] values  # The vectors that come every tick, joined in the order of bridge/description.
bool terminated   # The world reached an end state.
bool truncated    # The world ran out of time.

# What became of this lease's commands, up to the tick that led here.
int64 answered -1  # The newest observation whose answer the bridge had. -1 for none.
bool obeyed        # That answer drove the tick. Otherwise it was too old, and the groups stopped.
uint64 lost_ticks  # On how many ticks since the claim the groups stopped for want of an answer.

uint32 cause  # Why it is not held, as in Outcome.

# The serial number of each other observation's Reading, which comes on <holder>/observation/<name>.
uint64[] readings
# When each observation was measured, in s since the reset. NaN, or none at all, is at this tick.
float64[] stamps
float64 lag  # By how many ticks a slowed arm has fallen behind one at full speed since the reset.
