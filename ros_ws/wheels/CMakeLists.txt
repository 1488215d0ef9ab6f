# What pip builds where ROS 2 comes as wheels: skill_interfaces, and the few standard types that no
# wheel holds. A system ROS 2 has those packages whole, so COLCON_IGNORE keeps colcon out of here.
cmake_minimum_required(VERSION 3.20)
project(skill_nodes_wheel)

# Every package would define this target.
set(AMENT_CMAKE_UNINSTALL_TARGET OFF CACHE BOOL "")

# Generates the interfaces in the current folder, which use those of the packages in ARGN.
macro(generate_for_rclpy)
  include(../../src/skill_interfaces/ros_wheels.cmake)
  foreach(package ament_cmake rosidl_default_generators ${ARGN})
    find_package(${package} REQUIRED)
  endforeach()
  # rclpy loads no C++ type support, and that is most of the compiling.
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
  add_compile_options(-O0)

  file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/* srv/* action/*)
  rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${ARGN})
  forget_missing_include_directories()
  ament_package()
endmacro()

add_subdirectory(../src/skill_interfaces skill_interfaces)
add_subdirectory(control_msgs)
add_subdirectory(controller_manager_msgs)
add_subdirectory(tf2_msgs)
