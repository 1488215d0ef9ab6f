# From the holder of a lease to the bridge. Repeating a command is harmless.
uint8 PING=0     # Ask for the current observation, and keep the lease alive.
uint8 CLAIM=1    # Ask to own the groups.
uint8 DRIVE=2    # Answer the observation made at `tick` with `values`.
uint8 RELEASE=3

uint8 kind
string holder      # The bridge answers on <holder>/observation.
uint64 lease       # Drawn at random by the holder for each goal.
uint64 supervisor  # CLAIM: this lease ends when that one does. 0 for none.
bool paced         # CLAIM: send every tick's observation and, in lockstep, wait for the answer.
string[] groups    # CLAIM. A last entry such as /move_action names another program's action. The
                   # groups are lent to it, and the holder's goal there ends with the lease.
uint64 tick        # DRIVE
float64[] values   # DRIVE: the groups' values, joined in the order claimed.
uint64 episode     # CLAIM: the ticks of this lease are recorded as that episode's. 0 for none.
