# Build from the checkout's root: docker build -f docker/Dockerfile --target simulation .

FROM ros:jazzy AS base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
        ros-jazzy-control-msgs ros-jazzy-controller-manager-msgs ros-jazzy-tf2-msgs \
    && rm -rf /var/lib/apt/lists/*
# rclpy comes from the system, so the environment must see the system's packages.
RUN python3 -m venv --system-site-packages /opt/skill-nodes/venv
ENV VIRTUAL_ENV=/opt/skill-nodes/venv \
    PATH=/opt/skill-nodes/venv/bin:$PATH \
    PIP_NO_CACHE_DIR=1

WORKDIR /opt/skill-nodes/src
COPY . .
# Jazzy's message bindings were compiled against NumPy 1, which the pinned ml_dtypes refuses.
RUN sed 's/^numpy==.*/numpy<2/; /^ml_dtypes==/d' constraints.txt \
        > /opt/skill-nodes/constraints.txt \
    && pip install --constraint /opt/skill-nodes/constraints.txt .
RUN . /opt/ros/jazzy/setup.sh \
    && cd ros_ws \
    && colcon build --merge-install --install-base /opt/skill-nodes/ros \
        --cmake-args -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=Release \
    && rm -rf build log

# A new named volume takes its owner from the folder that it covers. $ROS_HOME/skill_nodes holds a
# latched stop: mount a named volume there, or a new container starts without the stop.
RUN install docker/with-ros /usr/local/bin/with-ros \
    && useradd --create-home --uid 10001 skills \
    && install --directory --owner skills --group skills /data /data/bags /data/models \
        /home/skills/.ros /home/skills/.ros/skill_nodes
ENV ROS_HOME=/home/skills/.ros \
    ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST \
    FASTDDS_BUILTIN_TRANSPORTS=UDPv4 \
    OPENBLAS_NUM_THREADS=1
ENTRYPOINT ["with-ros"]


# No torch and no MuJoCo.
FROM base AS robot
USER skills
WORKDIR /data
CMD ["skill-nodes", "serve", "pick_place", "--hardware", "--dry-run"]


FROM base AS simulation
# socat relays the live page out of Compose's internal network. OSMesa draws cameras and videos.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libosmesa6 socat \
    && rm -rf /var/lib/apt/lists/*
# PyPI's torch includes CUDA and is several GB.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --constraint /opt/skill-nodes/constraints.txt --no-deps \
        --index-url "$TORCH_INDEX" torch \
    && pip install --constraint /opt/skill-nodes/constraints.txt '.[sim,train,view]'
USER skills
WORKDIR /data
CMD ["skill-nodes", "serve", "pick_place"]
