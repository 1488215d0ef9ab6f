# The sequencer follows every tick, and preempts `shine` when the carriage is back.
version: 1
environment: rail:Rail
skills:
  out: {option: {rail:Travel: 1}, action: {actuators: carriage}, learnable: true}
  back: {option: {rail:Travel: -1}, action: {actuators: carriage}}
  shine: {option: {constant: {action: [1], steps: 10000}}, action: {actuators: lamp}}
procedure:
  concurrent:
    until: any
    phases: [sequence: [out, back], shine]
