# How an option ended.
uint8 UNKNOWN=0
uint8 SUCCEEDED=1
uint8 FAILED=2
uint8 PREEMPTED=3

uint8 status
bool truncated  # It ran out of time or was interrupted, as opposed to reaching an end state.
string text
string data     # A JSON object for the next option, or empty.
