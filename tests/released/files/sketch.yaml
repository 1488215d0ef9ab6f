version: 1
environment:
  skill_nodes/Household-v0:
    map: |
      xA.0G
      #a###
orders:
  - [key, goal]
facts:
  key: {test: {threshold: {of: keys_taken, above: 0}}, skills: 2, max_steps: 30}
  goal: {test: {threshold: {of: at_goal, above: 0}}, skills: 1, max_steps: 30}
