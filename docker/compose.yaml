# pick_place in simulation, with a container for each node. See docs/guides/deployment.md.
# A test checks that the nodes here are those of skill_nodes.nodes.launching.graph.plan_nodes.
name: skill-nodes

x-container: &container
  image: skill-nodes:simulation
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [ros]
  volumes: ["bags:/data/bags", "models:/data/models"]
  environment: &environment
    # The subnet is the internal network below, which leads nowhere.
    SKILL_NODES_NETWORK: "1"
    ROS_AUTOMATIC_DISCOVERY_RANGE: SUBNET
    # Containers share no memory. With that transport they could list topics but get no data.
    FASTDDS_BUILTIN_TRANSPORTS: UDPv4

x-node: &node
  <<: *container
  restart: unless-stopped

# Nodes wait for each other, so `depends_on` is here for the order in which they stop.
x-skill: &skill
  <<: *node
  depends_on: [bridge, recorder]

x-health: &health
  start_period: 2m
  start_interval: 5s
  interval: 30s
  timeout: 20s
  retries: 2

services:
  bridge:
    <<: *node
    build: {context: .., dockerfile: docker/Dockerfile, target: simulation}
    command: >-
      python3 -m skill_nodes.nodes.sim_bridge --ros-args -r __node:=bridge
      -p procedure:=pick_place -p "robot:='${ROBOT:-}'" -p realtime:=${REALTIME:-true}
    healthcheck:
      <<: *health
      test: [CMD, with-ros, python3, -m, skill_nodes.nodes.health, --ros-args, -p, "node:=bridge"]

  # A bag is never overwritten, so each start records into a folder named after its time.
  recorder:
    <<: *node
    command:
      - sh
      - -c
      - >-
        exec python3 -m skill_nodes.nodes.recorder --ros-args -r __node:=recorder
        -p procedure:=pick_place -p bag:=bags/$$(date -u +%Y%m%dT%H%M%SZ)
    healthcheck:
      <<: *health
      test: [CMD, with-ros, python3, -m, skill_nodes.nodes.health, --ros-args, -p, "node:=recorder"]

  skill_approach:
    <<: *skill
    command: >-
      python3 -m skill_nodes.nodes.skill_server --ros-args -r __node:=skill_approach
      -p procedure:=pick_place -p skill:=approach
    healthcheck:
      <<: *health
      test: [CMD, with-ros, python3, -m, skill_nodes.nodes.health, --ros-args, -p, "node:=skill_approach"]

  skill_align:
    <<: *skill
    command: >-
      python3 -m skill_nodes.nodes.skill_server --ros-args -r __node:=skill_align
      -p procedure:=pick_place -p skill:=align
      -p "model:='${ALIGN_MODEL:-}'"
    healthcheck:
      <<: *health
      test: [CMD, with-ros, python3, -m, skill_nodes.nodes.health, --ros-args, -p, "node:=skill_align"]

  skill_grasp:
    <<: *skill
    command: >-
      python3 -m skill_nodes.nodes.skill_server --ros-args -r __node:=skill_grasp
      -p procedure:=pick_place -p skill:=grasp
    healthcheck:
      <<: *health
      test: [CMD, with-ros, python3, -m, skill_nodes.nodes.health, --ros-args, -p, "node:=skill_grasp"]

  skill_place:
    <<: *skill
    command: >-
      python3 -m skill_nodes.nodes.skill_server --ros-args -r __node:=skill_place
      -p procedure:=pick_place -p skill:=place
    healthcheck:
      <<: *health
      test: [CMD, with-ros, python3, -m, skill_nodes.nodes.health, --ros-args, -p, "node:=skill_place"]

  sequencer:
    <<: *node
    depends_on: [skill_approach, skill_align, skill_grasp, skill_place]
    command: >-
      python3 -m skill_nodes.nodes.sequencer --ros-args -r __node:=sequencer
      -p procedure:=pick_place
    healthcheck:
      <<: *health
      test: [CMD, with-ros, python3, -m, skill_nodes.nodes.health, --ros-args, -p, "node:=sequencer"]

  episodes:
    <<: *container
    profiles: [episodes]
    depends_on:
      recorder: {condition: service_healthy}
      sequencer: {condition: service_healthy}
    command: >-
      python3 -m skill_nodes.nodes.episode_runner --ros-args -p procedure:=pick_place
      -p episodes:=${EPISODES:-100} -p seed:=${SEED:-0} -p recorded:=true

  train:
    <<: *container
    profiles: [train]
    command: >-
      skill-nodes train pick_place align --algo bc --robot=${ROBOT:-}
      --bags ${BAGS:-bags} --out models/align.onnx

  viewer:
    <<: *node
    profiles: [view]
    depends_on: [bridge]
    environment:
      <<: *environment
      # Without one it draws a token at each start. `docker compose logs viewer` has the address.
      SKILL_NODES_PAGE_TOKEN: ${PAGE_TOKEN:-}
    command: >-
      python3 -m skill_nodes.nodes.viewer --ros-args -r __node:=viewer
      -p procedure:=pick_place -p "robot:='${ROBOT:-}'" -p host:=0.0.0.0 -p port:=8080
      -p serving:=true
    healthcheck:
      <<: *health
      test: [CMD, with-ros, python3, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/health')"]

  # An internal network publishes no port. This relay does, so that no ROS node has to leave it.
  page:
    <<: *node
    profiles: [view]
    depends_on: [viewer]
    networks: [ros, page]
    ports: ["127.0.0.1:${PORT:-8080}:8080"]
    command: socat TCP-LISTEN:8080,fork,reuseaddr TCP:viewer:8080

  # A real arm, in place of all the above. It is on the host's network, to reach the driver.
  robot:
    <<: *container
    profiles: [robot]
    image: skill-nodes:robot
    build: {context: .., dockerfile: docker/Dockerfile, target: robot}
    networks: []
    network_mode: host
    # The last one keeps a latched stop when the container is restarted or replaced.
    volumes: ["bags:/data/bags", "models:/data/models", "state:/home/skills/.ros/skill_nodes"]
    environment:
      ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
    command: skill-nodes serve pick_place --robot=${ROBOT:-} --hardware --dry-run
    healthcheck:
      <<: *health
      test: [CMD, with-ros, python3, -m, skill_nodes.nodes.health, --ros-args, -p, "node:=sequencer"]

networks:
  ros: {internal: true}
  page: {}

volumes:
  bags:
  models:
  state:
