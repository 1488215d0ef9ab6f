# One run of a whole procedure.
uint64 id
uint64 seed
Outcome outcome  # What the procedure says of itself.
bool success     # What the task's judge says; without a judge, whether the outcome succeeded.
float64 score
uint32 ticks
SkillRun[] skills
float64[] final_qpos
