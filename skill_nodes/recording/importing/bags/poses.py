"""Collects where objects are: from their own topics, and from TF as far as that is needed."""

from collections import Counter, defaultdict
from functools import partial
from typing import Any

from skill_nodes.errors import InputError
from skill_nodes.options.poses import IDENTITY
from skill_nodes.recording.importing.bags.clocks import Clock, StampedMessages, StreamBuilder
from skill_nodes.recording.importing.bags.topics import Heard, Source, Topics
from skill_nodes.recording.importing.signals import Transform
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.frames import MAX_FRAMES, FrameError, FrameTree

POSE_TYPES = ("geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/TransformStamped")
_TF = ("tf2_msgs/msg/TFMessage",)
_FRAMES_SHOWN = 30


class Poses:
    """An object's topic counts as one more frame, which is named after it.

    Attributes:
        unusable: How many messages were left out, by topic and reason.
    """

    def __init__(self, hardware: Hardware) -> None:
        self.unusable: Counter[tuple[str, str]] = Counter()
        self._hardware, self._base = hardware, hardware.base_frame.lstrip("/")
        self._samples: dict[str, dict[str, StreamBuilder]] = defaultdict(
            lambda: defaultdict(StreamBuilder)
        )
        self._static: set[str] = set()
        self._objects: dict[str, str] = {}
        self._links: dict[str, tuple[str, StampedMessages]] = {}

    def take(self, topic: str, heard: Heard) -> None:
        self._add(topic.lstrip("/"), heard.message, heard)

    def complete(self, topics: Topics) -> None:
        """Once the objects' topics are taken, find the way from each object to the base."""
        self._objects = {
            name: (source if isinstance(source, str) else source.frame).lstrip("/")
            for name, source in self._hardware.objects.items()
        }
        on_topics = set(self._samples)
        if any(self._parent(frame) != self._base for frame in self._objects.values()):
            take = partial(self._take_tf, on_topics)
            names = ("tf", "tf_static")
            topics.deliver(dict.fromkeys(names, Source("objects", _TF, take, True, True)))
        tree = FrameTree()
        for child in self._samples:
            tree.add(self._parent(child), child, IDENTITY)
        for name, frame in self._objects.items():
            if frame not in self._samples and frame not in map(self._parent, self._samples):
                raise self._absent(name, frame, topics, on_topics)
            try:
                up, down = tree.route(frame, self._base)
            except FrameError as error:
                raise InputError(self._unconnected(name, frame, error)) from error
            for child in {*up, *down} - self._links.keys():
                self._link(child, child in on_topics)

    def streams(self) -> list[StampedMessages]:
        return [stream for child, (_, stream) in self._links.items() if child not in self._static]

    def frames(self, clock: Clock) -> tuple[dict[str, str], dict[str, Transform]]:
        """The frame of each object, and the transforms that lead to it."""
        transforms = {
            child: Transform(parent, clock.readings(stream), child in self._static)
            for child, (parent, stream) in self._links.items()
        }
        return self._objects, transforms

    def _take_tf(self, on_topics: set[str], heard: Heard) -> None:
        for transform in heard.message.transforms:
            child = transform.child_frame_id.lstrip("/")
            if child in on_topics:
                continue
            if heard.topic.endswith("tf_static"):
                self._static.add(child)
                transform.header.stamp.sec = transform.header.stamp.nanosec = 0
            self._add(child, transform, heard)
        if len(self._samples) > MAX_FRAMES:
            raise InputError(f"it has over {MAX_FRAMES} frames; record only those that are needed")

    def _add(self, child: str, stamped: Any, heard: Heard) -> None:
        if hasattr(stamped, "pose"):
            at, turn = stamped.pose.position, stamped.pose.orientation
        else:
            at, turn = stamped.transform.translation, stamped.transform.rotation
        samples = self._samples[child][stamped.header.frame_id.lstrip("/")]
        pose = at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z
        samples.add(heard.time, pose, heard.stamp(stamped))

    def _parent(self, child: str) -> str:
        """The usual one."""
        parents = self._samples.get(child, {})
        return max(parents, key=lambda parent: len(parents[parent]), default="")

    def _link(self, child: str, on_topic: bool) -> None:
        parent = self._parent(child)
        for other, samples in self._samples[child].items():
            if other != parent and not on_topic:
                raise InputError(
                    f"TF hangs {child!r} from both {parent!r} and {other!r}; record one broadcaster"
                )
            if other != parent:
                self.unusable[child, f"its frame is {other!r}, not {parent!r}"] += len(samples)
        self._links[child] = parent, self._samples[child][parent].stream(child, 3)

    def _absent(self, name: str, frame: str, topics: Topics, on_topics: set[str]) -> InputError:
        problem = f"TF has no frame {frame!r}"
        if topic := self._hardware.pose_topics.get(name):
            problem = str(topics.absent(topic, "objects", POSE_TYPES))
        if frames := sorted(self._samples.keys() - on_topics, key=lambda f: (name not in f, f)):
            problem += (
                f"; for a pose on TF, set `objects: {{{name}: {{frame: {frames[0]}}}}}` or "
                f"another of its frames: {', '.join(frames[:_FRAMES_SHOWN])}"
            )
        return InputError(problem)

    def _unconnected(self, name: str, frame: str, error: FrameError) -> str:
        root, seen = frame, set()
        while root in self._samples and root not in seen:
            seen.add(root)
            root = self._parent(root)
        if root in seen:
            return f"{error}; record one broadcaster for each frame"
        if not root:
            return f"the {name} has poses without a `frame_id`; have the tracker set it"
        return (
            f"the {name} is known in the frame {root!r}, and TF has no way from there to "
            f"{self._base!r}; record /tf and /tf_static, or if that is the arm's base, set "
            f"`base_frame: {root}`"
        )
