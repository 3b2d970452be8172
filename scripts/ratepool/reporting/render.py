"""A plot to the bytes of its PNG and SVG files."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib as mpl
from matplotlib.figure import Figure
from PIL import Image

from ratepool.reporting.fonts import families_for
from ratepool.reporting.style import DPI, house_style

MISSING_GLYPH = r"Glyph (\d+) .*missing from"
NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")  # a config's label may hold these


@dataclass(frozen=True)
class Picture:
    png: bytes
    svg: bytes
    width: int  # in pixels
    height: int


def render(draw: Callable[[], Figure], with_svg: bool = True) -> Picture:
    return in_style(lambda: _picture(draw(), with_svg))


def in_style[T](draw: Callable[[], T]) -> T:
    """Draw a figure, and again with further fonts if it holds letters that the usual font lacks."""
    with house_style(), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", MISSING_GLYPH)
        drawn = draw()
    missing = {int(match[1]) for item in caught if (match := re.match(MISSING_GLYPH, str(item.message)))}
    if missing:
        with house_style():
            mpl.rcParams["font.family"] = [*mpl.rcParams["font.family"], *families_for(missing)]
            return draw()
    for item in caught:
        warnings.warn_explicit(item.message, item.category, item.filename, item.lineno)
    return drawn


def _picture(figure: Figure, with_svg: bool) -> Picture:
    pixels, png, svg = io.BytesIO(), io.BytesIO(), io.BytesIO()
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():  # lay out once, for both formats
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(pixels, format="rgba")
    size = figure.canvas.get_width_height(physical=True)
    image = Image.frombuffer("RGBA", size, pixels.getvalue()).convert("RGB")
    image.save(png, "png", dpi=(DPI, DPI), compress_level=3)
    if with_svg:
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(png.getvalue(), NOT_XML.sub(b" ", svg.getvalue()), *size)
