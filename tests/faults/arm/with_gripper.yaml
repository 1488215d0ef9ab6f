# The sequencer follows every tick, and preempts `hold` when the arm is done.
version: 1
task: pick_place
skills:
  first: {option: {turning:Turn: 0}, action: {actuators: arm}, learnable: true}
  second: {option: {turning:Turn: 1}, action: {actuators: arm}}
  hold: {option: {constant: {action: [0], steps: 10000}}, action: {actuators: gripper}}
procedure:
  concurrent:
    until: any
    phases: [sequence: [first, second], hold]
