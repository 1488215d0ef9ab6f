# How an option ended.
uint8 UNKNOWN=0
uint8 SUCCEEDED=1
uint8 FAILED=2
uint8 PREEMPTED=3

uint32 CAUSE_NONE=0          # None of the following.
uint32 CAUSE_INTERRUPTION=1  # It was canceled, halted, reset or shut down, or its recording broke off.
uint32 CAUSE_DIVERGENCE=2    # The simulation diverged.
uint32 CAUSE_TAKE_OVER=3     # A person took over.
uint32 CAUSE_PERSON=4        # The person who drove it ended it.
uint32 CAUSE_UNCHECKED=5     # A model stopped, and nothing checked that it was done.
uint32 CAUSE_FORCE_LIMIT=6   # The load on the tool passed the force limit.

uint8 status
bool truncated  # It ran out of time or was interrupted, as opposed to reaching an end state.
string text
string data     # A JSON object for the next option, or empty.
uint32 cause
