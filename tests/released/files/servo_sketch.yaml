version: 1
task: pick_place
orders:
  - [near, nearer]
facts:
  near:
    observe:
      - offset: {name: to_block, to: block_pose}
      - keep: [to_block]
    action: {cartesian: tool}
    test: {threshold: {of: to_block, index: [0, 1, 2], below: 0.25}}
    skills: 1
    max_steps: 40
  nearer:
    observe:
      - offset: {name: to_block, to: block_pose}
      - keep: [to_block]
    action: {cartesian: tool}
    test: {threshold: {of: to_block, index: [0, 1, 2], below: 0.05}}
    skills: 1
    max_steps: 40
