cmake_minimum_required(VERSION 3.20)
project(skill_nodes_bringup NONE)

# Finds the active environment's Python, and ament among the wheels if that is where it is.
include(../skill_interfaces/ros_wheels.cmake)
find_package(ament_cmake REQUIRED)

set(nodes episode_runner hardware_bridge health recorder sequencer sim_bridge skill_server
  stand_in_driver viewer)
foreach(node IN LISTS nodes)
  configure_file(node.in "nodes/${node}" @ONLY)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/nodes/${node}" DESTINATION "lib/${PROJECT_NAME}")
endforeach()

file(REAL_PATH "${CMAKE_CURRENT_SOURCE_DIR}" source)
install(DIRECTORY "${source}/../../../launch" DESTINATION "share/${PROJECT_NAME}"
  PATTERN __pycache__ EXCLUDE)

# A system `ros2` runs under the system's Python, and the launch files import skill_nodes.
ament_environment_hooks(python_environment.dsv.in)

ament_package()
