# A household from a map of your own. The nearer key opens nothing.
version: 1
environment:
  skill_nodes/Household-v0:
    slip: 0.05
    map: |
      #########
      #x..#..G#
      #.A.0...#
      #...#...#
      #..a#...#
      #########
orders:
  - [key, door, goal]

facts:
  key: {test: {threshold: {of: held, above: 0}}}
  door: {test: {threshold: {of: unlocked, above: 0}}}
  goal: {test: {threshold: {of: at_goal, above: 0}}}
