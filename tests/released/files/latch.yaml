version: 1
environment: tests.learning.latch:Anywhere
skills:
  arrive:
    option: {constant: {steps: 1}}
  latch:
    option: {constant: {steps: 2}}
    observe: {keep: observation}
    fail_when: {not: {threshold: {of: observation, above: -0.25, below: 0.25}}}
procedure: {sequence: [arrive, latch]}
