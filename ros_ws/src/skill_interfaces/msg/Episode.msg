# One run of a whole procedure.
uint64 id
uint64 seed
Outcome outcome  # What the procedure says of itself.
bool success     # What the judge says. In a simulation without one, whether the outcome succeeded.
float64 score
uint32 ticks
SkillRun[] skills
float64[] final_qpos
bool judged      # False if it ran to its end and nothing could tell how it went. Then success is false.
string metrics   # The numbers that the task reports, as a JSON object. Empty if there are none.
