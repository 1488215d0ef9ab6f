# A generated household with slippery floors, and an order of landmarks in place of PDDL.
# It needs --steps 100000.
version: 1
environment: {skill_nodes/GeneratedHousehold-v0: {layout: 0, doors: 4, slip: 0.1}}
orders:
  - [key0, door0, key1, door1, key2, door2, key3, door3, charged, goal]

facts:
  key0: {test: {threshold: {of: keys_taken, above: 0}}}
  key1: {test: {threshold: {of: keys_taken, above: 1}}}
  key2: {test: {threshold: {of: keys_taken, above: 2}}}
  key3: {test: {threshold: {of: keys_taken, above: 3}}}
  door0: {test: {threshold: {of: unlocked, index: 0, above: 0}}}
  door1: {test: {threshold: {of: unlocked, index: 1, above: 0}}}
  door2: {test: {threshold: {of: unlocked, index: 2, above: 0}}}
  door3: {test: {threshold: {of: unlocked, index: 3, above: 0}}}
  charged: {test: {threshold: {of: charged, above: 0}}}
  goal: {test: {threshold: {of: at_goal, above: 0}}}
