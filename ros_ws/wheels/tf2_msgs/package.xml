<?xml version="1.0"?>
<package format="3">
  <name>tf2_msgs</name>
  <version>0.36.4</version>
  <description>The types of tf2_msgs that skill-nodes uses, for the ROS 2 wheels.</description>
  <maintainer email="maintainers@skill-nodes.invalid">skill-nodes maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
