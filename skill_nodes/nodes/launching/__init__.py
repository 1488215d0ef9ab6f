"""What the files in launch/ are made of. Only a system ROS 2 has the `launch` packages."""
