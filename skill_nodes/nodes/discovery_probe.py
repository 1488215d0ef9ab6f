"""One end of `doctor`'s trial of discovery: the talker or, given a `report` file, the listener."""

import json
import time
from pathlib import Path
from typing import Any

from skill_interfaces import msg

from skill_nodes.nodes.process.environment import confine_to_localhost
from skill_nodes.nodes.process.node import POLL_PERIOD, StackNode, run_node
from skill_nodes.recording.messages import typestore

_TOPIC = "probe"


class DiscoveryProbe(StackNode):
    def __init__(self) -> None:
        super().__init__("probe")

    def work(self) -> None:
        if report := self.setting("report", "", "The file to write; empty for the talker"):
            Path(report).write_text(json.dumps({**self._listen(), "outdated": _outdated()}))
            return
        publisher = self.create_publisher(msg.Outcome, _TOPIC, 1)
        while not self.stopping:
            publisher.publish(msg.Outcome())
            self.spin_for(POLL_PERIOD)

    def _listen(self) -> dict[str, bool]:
        heard: list[Any] = []
        self.create_subscription(msg.Outcome, _TOPIC, heard.append, 1)
        give_up = time.monotonic() + self.patience
        while not (heard or self.stopping) and time.monotonic() < give_up:
            self.spin_once()
        return {"discovered": self.count_publishers(_TOPIC) > 0, "delivered": bool(heard)}


def _outdated() -> list[str]:
    """The compiled messages whose fields are not those that this package stores in bags."""
    outdated = []
    for type_name, (_, fields) in typestore().fielddefs.items():
        package, _, name = type_name.split("/")
        if package == "skill_interfaces":
            compiled = getattr(msg, name).get_fields_and_field_types() if hasattr(msg, name) else {}
            if list(compiled) != [field for field, _ in fields]:
                outdated.append(name)
    return outdated


def main() -> None:
    confine_to_localhost()
    run_node(DiscoveryProbe)


if __name__ == "__main__":
    main()
