"""A plot to the bytes of its PNG and SVG files."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import matplotlib as mpl
from matplotlib.figure import Figure
from PIL import Image

from ratepool.reporting.fonts import families_for
from ratepool.reporting.palette import in_few_colours
from ratepool.reporting.style import DPI, house_style, spots_in

MISSING_GLYPH = r"Glyph (\d+) .*missing from"
NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")  # a config's label may hold these
FONTS = re.compile(rb"font-family: [^;\"]*")
LIKE_DEJAVU = b", Verdana, sans-serif"  # for a reader who lacks the font; Verdana's letters are as wide
HEAVIEST_SVG = 400_000  # bytes; a page shows the PNG of a figure with more marks than that


@dataclass(frozen=True)
class Picture:
    png: bytes
    svg: bytes
    width: int  # in pixels
    height: int
    spots: dict[str, list[list[int]]] = field(default_factory=dict)  # by label, in thousandths from top left

    @property
    def shows_svg(self) -> bool:
        return 0 < len(self.svg) <= HEAVIEST_SVG


def render(draw: Callable[[], Figure], pixels_only: bool = False) -> Picture:
    def unhinted() -> Picture:
        """Quicker. The house style cannot say so, since a figure that is handed over is drawn outside it."""
        with mpl.rc_context({"text.hinting": "no_hinting"}):
            return _picture(draw(), pixels_only)

    return in_style(unhinted)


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


def _picture(figure: Figure, pixels_only: bool) -> Picture:
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():  # lay out once, for both formats
        engine.execute(figure)
        figure.set_layout_engine(None)
    pixels, png, svg = io.BytesIO(), io.BytesIO(), io.BytesIO()
    figure.savefig(pixels, format="rgba")
    size = figure.canvas.get_width_height(physical=True)
    image = in_few_colours(Image.frombuffer("RGBA", size, pixels.getvalue()))
    image.save(png, "png", dpi=(DPI, DPI), compress_level=6)
    if pixels_only:
        return Picture(png.getvalue(), b"", *size)
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    text = FONTS.sub(rb"\g<0>" + LIKE_DEJAVU, NOT_XML.sub(b" ", svg.getvalue()))
    return Picture(png.getvalue(), text, *size, spots_in(figure))
