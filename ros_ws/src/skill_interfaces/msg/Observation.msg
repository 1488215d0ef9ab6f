# From the bridge to the holder of a lease.
uint64 lease
bool held         # False once the lease is refused, released or revoked.
string reason     # Why it is not held, or why the world has ended.
bool fault        # The reason is a broken world, as opposed to an interruption.
uint64 tick       # Control periods since the last reset.
float64[] values  # The observations, joined in the order of bridge/description.
bool terminated   # The world reached an end state.
bool truncated    # The world ran out of time.
