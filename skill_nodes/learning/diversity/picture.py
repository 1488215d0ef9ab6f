"""Draws where skills end: a row per landmark and a panel per skill."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from skill_nodes.options.spec import Array

_MARGIN, _LINE = 12, 22
_PANEL = 300, 170
_GREEN, _BLUE, _GREY = (0, 140, 70), (40, 100, 200), (205, 205, 205)


class Panel(NamedTuple):
    image: Image.Image
    caption: str
    chosen: bool


def contact_sheet(rows: Mapping[str, Sequence[Panel]]) -> Image.Image:
    """The skills of the final chain get a green frame."""
    sizes = [panel.image.size for panels in rows.values() for panel in panels]
    width, height = np.max([(120, 0), *sizes], axis=0).tolist()
    across, down = width + _MARGIN, height + 2 * _LINE + _MARGIN
    columns = max(2, *map(len, rows.values()))
    *tops, bottom = accumulate(
        [_MARGIN, *(down if row else _LINE + _MARGIN for row in rows.values())]
    )
    sheet = Image.new("RGB", (_MARGIN + columns * across, bottom), "white")
    pen = ImageDraw.Draw(sheet)
    for top, (title, panels) in zip(tops, rows.items(), strict=True):
        pen.text((_MARGIN, top), title + ": never reached" * (not panels), "black", font_size=16)
        for column, (image, caption, chosen) in enumerate(panels):
            left, upper = _MARGIN + column * across, top + _LINE + 4
            sheet.paste(image, (left, upper))
            if chosen:
                frame = left - 4, upper - 4, left + image.width + 3, upper + image.height + 3
                pen.rectangle(frame, outline=_GREEN, width=3)
            colour = _GREEN if chosen else "black"
            pen.text((left, upper + image.height + 5), caption, colour, font_size=13)
    return sheet


def blank(text: str) -> Image.Image:
    """A panel for a world that cannot draw itself."""
    image = Image.new("RGB", _PANEL, (245, 245, 245))
    ImageDraw.Draw(image).text((8, 8), textwrap.fill(text, 44), "black", font_size=13)
    return image


def scatter(points: Array, own: Array, labels: Sequence[str]) -> Image.Image:
    """All `points` in grey and `own` in blue, along the two axes on which they spread most."""
    image = blank("")
    pen = ImageDraw.Draw(image)
    axes = np.resize(np.argsort(-np.ptp(points, axis=0)), 2)
    low, high = points[:, axes].min(0), points[:, axes].max(0)
    room = np.subtract(_PANEL, (24, 60))
    # One scale for both axes, so that distances are as the clustering sees them.
    scale = (room / np.maximum(high - low, 1e-9)).min()
    for shown, colour in ((points, _GREY), (own, _BLUE)):
        for x, y in ((shown[:, axes] - (low + high) / 2) * scale + room / 2 + 12).tolist():
            pen.circle((x, y), 3, colour)
    legend = "\n".join(
        f"{way}: {labels[axis]} from {least:.3g} to {most:.3g}"
        for way, axis, least, most in zip(("right", "down"), axes.tolist(), low, high, strict=True)
    )
    pen.text((8, _PANEL[1] - 36), legend, (90, 90, 90), font_size=12)
    return image
