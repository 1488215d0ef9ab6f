"""The files of a rosbag2 folder, whoever wrote them. Nothing here writes into that folder."""
