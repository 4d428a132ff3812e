"""Boxes and arrows, on a canvas measured in inches."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.path import Path

from koopmake.studies.style import BLACK, BLUE, GREEN, GREY, ORANGE, VERMILION

STATE, OUTER, INNER, LATENT = GREY, BLUE, GREEN, VERMILION
ACCENT = ORANGE
Point = tuple[float, float]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def left(self) -> Point:
        return self.x - self.width / 2, self.y

    @property
    def right(self) -> Point:
        return self.x + self.width / 2, self.y

    @property
    def top(self) -> Point:
        return self.x, self.y + self.height / 2

    @property
    def bottom(self) -> Point:
        return self.x, self.y - self.height / 2


class Diagram:
    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure((width, height))
        self.figure.set_layout_engine("none")
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        self.axes.set_axis_off()

    def text(self, at: Point, text: str, colour: str = BLACK, *, align: str = "center", size: float = 8.5) -> None:
        self.axes.text(*at, text, ha=align, va="center", color=colour, size=size)

    def box(self, at: Point, size: Point, text: str = "", colour: str = STATE) -> Box:
        box = Box(*at, *size)
        corner = box.left[0], box.bottom[1]
        self.axes.add_patch(Rectangle(corner, *size, facecolor=to_rgba(colour, 0.18), edgecolor=colour))
        self.text(at, text)
        return box

    def arrow(self, *points: Point, colour: str = BLACK) -> None:
        self.axes.add_patch(
            FancyArrowPatch(
                path=Path(points), arrowstyle="-|>", mutation_scale=8, color=colour, linewidth=0.9, fill=False
            )
        )

    def chain(self, boxes: Sequence[Box], labels: Sequence[str] = ()) -> None:
        """Arrows from each box to the next on its right, with `labels` above them."""
        for before, after in pairwise(boxes):
            self.arrow(before.right, after.left)
        for (before, after), label in zip(pairwise(boxes), labels, strict=False):
            self.text(((before.right[0] + after.left[0]) / 2, before.y + 0.14), label)

    def bypass(self, start: Box, end: Box, height: float, label: str) -> None:
        """A labelled arrow that leaves one box, runs level at `height`, and enters another."""
        is_above = height > start.y
        leave, enter = (start.top, end.top) if is_above else (start.bottom, end.bottom)
        self.arrow(leave, (start.x, height), (end.x, height), enter, colour=STATE)
        self.text(((start.x + end.x) / 2, height + (0.11 if is_above else -0.11)), label)
