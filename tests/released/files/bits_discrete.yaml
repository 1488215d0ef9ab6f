version: 1
environment: {"skill_nodes.sim.bit_flipping:BitFlipping": {bits: 3, continuous: false}}
skills:
  flip: {option: constant, observe: {drop: reward}, reward: observed}
procedure: flip
