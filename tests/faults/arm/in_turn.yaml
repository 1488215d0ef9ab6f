# The sequencer wakes only for hand-overs.
version: 1
task: pick_place
skills:
  first: {option: {turning:Turn: 0}, action: {actuators: arm}, learnable: true}
  second: {option: {turning:Turn: 1}, action: {actuators: arm}}
procedure:
  sequence: [first, second]
