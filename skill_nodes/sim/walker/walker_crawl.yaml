# Get down and crawl under a long ceiling, under random pushes.
version: 1
environment: skill_nodes/WalkerCrawl-v0

skills:
  crawl:
    option: {onnx: walker_crawl.onnx}
    observe: {keep: [positions, velocities]}
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true

procedure: crawl
