"""Figures to hand over, which keep their look under the caller's own style."""

import io

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ratepool.reporting.render import in_style
from ratepool.reporting.report import Plot
from ratepool.reporting.style import DPI, blank_figure


def drawn(plot: Plot) -> Figure:
    def draw() -> Figure:
        figure = plot.draw()
        figure.draw_without_rendering()  # which makes the ticks, and meets any letter that the font lacks
        return figure

    return in_style(draw)


def pictured(png: bytes) -> Figure:
    """A stored picture, pixel for pixel."""
    image = Image.open(io.BytesIO(png)).convert("RGB")

    def draw() -> Figure:
        figure = blank_figure(image.height / DPI, width=image.width / DPI)
        figure.add_axes((0, 0, 1, 1)).imshow(np.asarray(image), aspect="auto").axes.set_axis_off()
        return figure

    return in_style(draw)
