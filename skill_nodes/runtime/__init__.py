"""Running a procedure without ROS: jobs, pacing, take-overs and workers."""
