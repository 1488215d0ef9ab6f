# The sequencer wakes only for hand-overs.
version: 1
environment: rail:Rail
skills:
  out: {option: {rail:Travel: 1}, action: {actuators: carriage}, learnable: true}
  back: {option: {rail:Travel: -1}, action: {actuators: carriage}}
procedure:
  sequence: [out, back]
