# Go down, take the key, come back up and open the door.
version: 1
environment: skill_nodes/Mario-v0
domain: mario_domain.pddl
problem: mario_problem.pddl

facts:
  (downstairs):
    test: {threshold: {of: position, index: 0, above: 5}}
    skills: 3
  (has-key):
    test: {threshold: {of: keys, above: 0}}
  (back-upstairs):
    test:
      all_of:
        - threshold: {of: position, index: 0, below: 2}
        - threshold: {of: worn_rungs, above: 0}
    skills: 3
  (door-open):
    test: {threshold: {of: door_open, above: 0}}
    skills: 3
