"""The topics between the recorder and the other nodes."""

from rclpy.qos import QoSProfile

STATUS = "recorder/status"
ACTIVE_SKILL = "sequencer/active_skill"
RECORDING_QOS = QoSProfile(depth=4000)
"""Deep enough for the recorder to fall seconds behind without losing a step."""
