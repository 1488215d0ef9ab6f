# A person's wish to drive a learnable skill. The arm stops unless it is repeated.
string skill         # The skill to take over whenever it runs. Empty hands it back.
uint64 take_over     # The fields below count only for the take-over with this SkillStatus ID.
float64[] tool_pose  # Where the tool should go, in the base frame. Empty stops the arm.
float64[] gripper    # One value, from 0 (open) to 1 (closed). Empty leaves it as it is.
Outcome outcome      # Anything but UNKNOWN ends the skill so.
