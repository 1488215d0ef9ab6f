# Take a key and unlock a door, twice; then charge and go to the goal. Any key passes the test.
version: 1
environment: skill_nodes/Household-v0
domain: household_domain.pddl
problem: household_problem.pddl

facts:
  (key-for door0): {test: {threshold: {of: keys_taken, above: 0}}}
  (unlocked door0): {test: {threshold: {of: unlocked, index: 0, above: 0}}}
  (key-for door1): {test: {threshold: {of: keys_taken, above: 1}}}
  (unlocked door1): {test: {threshold: {of: unlocked, index: 1, above: 0}}}
  (charged): {test: {threshold: {of: charged, above: 0}}}
  (in-final-room): {test: {threshold: {of: position, index: 1, above: 11}}}
  (at-goal): {test: {threshold: {of: at_goal, above: 0}}}
