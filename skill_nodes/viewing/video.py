"""Films episodes of the local runtime, with the active skill captioned."""

import sys
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Protocol, Self

import av
from PIL import Image, ImageDraw

from skill_nodes.errors import FaultError, InputError
from skill_nodes.files import replacing
from skill_nodes.options.context import Episode
from skill_nodes.options.phase import Phase
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import Observation
from skill_nodes.options.world import World
from skill_nodes.runtime.watched import Watched
from skill_nodes.worlds.camera import SIZE, Camera

FRAME_RATE = 12.5
"""In frames per simulated second. A world with a lower rate gives a frame per tick."""
MAX_FRAMES = 3000
_CLOSING_SECONDS = 0.8
_CAPTION_HEIGHT = 30


class _Encoder(Protocol):
    def add(self, picture: Image.Image) -> None: ...
    def close(self) -> None: ...


class _Mp4:
    def __init__(self, path: Path, rate: Fraction) -> None:
        self._file = av.open(str(path), "w", format="mp4")
        self._stream = self._file.add_stream("h264", rate)
        self._stream.width, self._stream.height = SIZE
        self._stream.pix_fmt = "yuv420p"  # The one that every player knows.

    def add(self, picture: Image.Image) -> None:
        self._file.mux(self._stream.encode(av.VideoFrame.from_image(picture)))  # type: ignore[no-untyped-call]

    def close(self) -> None:
        with self._file:
            self._file.mux(self._stream.encode())


class _Gif:
    def __init__(self, path: Path, rate: Fraction) -> None:
        self._path, self._milliseconds = path, round(1000 / rate)
        self._pictures: list[Image.Image] = []

    def add(self, picture: Image.Image) -> None:
        self._pictures.append(picture.quantize(dither=Image.Dither.NONE))

    def close(self) -> None:
        first, *rest = self._pictures
        first.save(self._path, "gif", append_images=rest, duration=self._milliseconds, loop=0)


_ENCODERS: dict[str, Callable[[Path, Fraction], _Encoder]] = {".mp4": _Mp4, ".gif": _Gif}


class Video:
    """One file for all episodes. It plays at the simulation's speed."""

    def __init__(self, path: Path, world: World) -> None:
        if path.suffix.lower() not in _ENCODERS:
            raise InputError(f"a video's name must end in .mp4 or .gif, and {path} does not")
        self._path = path
        self._world = world
        self._stride = max(round(world.spec.rate / FRAME_RATE), 1)
        self._rate = Fraction(world.spec.rate / self._stride).limit_denominator(100)
        self._frames = 0
        # An earlier video stays until this one is whole.
        self._draft = path.with_name(f".{path.name}.part").absolute()
        self._camera = Camera(world)
        try:
            if path.is_dir():
                raise InputError(f"{path} is a folder; give the video another name")
            path.parent.mkdir(parents=True, exist_ok=True)
            self._draft.touch()
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
        self._encoder = _ENCODERS[path.suffix.lower()](self._draft, self._rate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """What was filmed before an error or Ctrl-C is kept."""
        try:
            if self._frames:
                self._encoder.close()
                with replacing(self._path) as whole:
                    self._draft.replace(whole)
        except OSError as failure:
            raise self._unwritable(failure) from failure
        finally:
            self._draft.unlink(missing_ok=True)
            self._camera.close()

    def filming(self, root: Phase) -> Phase:
        """A phase that runs `root` in front of the camera."""
        self._skills = [phase for phase in dict.fromkeys(root.walk()) if isinstance(phase, Skill)]
        return Watched(root, self._shoot)

    def _shoot(self, episode: Episode, observation: Observation, ended: bool) -> None:
        if self._frames >= MAX_FRAMES or (episode.tick % self._stride and not ended):
            return
        where = f"seed {episode.seed}   {episode.tick / self._world.spec.rate:.1f} s"
        picture = _captioned(self._camera.picture(), self._caption(episode, ended), where)
        try:
            for _ in range(max(round(_CLOSING_SECONDS * self._rate), 1) if ended else 1):
                self._encoder.add(picture)
                self._frames += 1
        except OSError as failure:
            raise self._unwritable(failure) from failure
        if self._frames >= MAX_FRAMES:
            print(f"warning: {self._path} ends here, at {MAX_FRAMES} frames", file=sys.stderr)

    def _caption(self, episode: Episode, ended: bool) -> str:
        if ended and episode.runs:
            last = episode.runs[-1]
            return f"{last.name} {last.outcome.status.name.lower()}"
        return " + ".join(skill.name for skill in self._skills if skill.running)

    def _unwritable(self, error: OSError) -> FaultError:
        return FaultError(f"cannot write {self._path}: {error.strerror}")


def _captioned(picture: Image.Image, left: str, right: str) -> Image.Image:
    width, height = picture.size
    middle = height - _CAPTION_HEIGHT // 2
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, height - _CAPTION_HEIGHT, width, height), "#1f2430")
    draw.text((10, middle), left, "white", anchor="lm", font_size=18)
    draw.text((width - 10, middle), right, "#b8c0d0", anchor="rm", font_size=14)
    return picture
