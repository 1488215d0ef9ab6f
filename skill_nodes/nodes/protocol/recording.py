"""The topics between the recorder and the other nodes."""

from rclpy.qos import QoSProfile

RECORDER = "recorder"
STATUS = f"{RECORDER}/status"
TICKS = "bridge/ticks"
SEQUENCER = "sequencer"
ACTIVE_SKILL = f"{SEQUENCER}/active_skill"
RECORDING_QOS = QoSProfile(depth=4000)
"""Deep enough for the recorder to fall seconds behind without losing a step."""
