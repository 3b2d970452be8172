"""Numbers in words, with no more digits than their Monte Carlo error supports."""

import math
import re
from collections.abc import Iterable
from typing import Any

ENDS = ("median", "lower", "upper")
MINUS = "−"
MISSING = "–"
ROUNDING = 1e-11  # a difference below this share of a value comes from arithmetic, not from data


def number(value: float, mcse: float = 0.0, digits: int = 3) -> str:
    """At most `digits` significant digits, and none finer than `mcse`."""
    return _written(value, _supported(value, mcse, _decimals(value, digits)))


def count(value: float, noun: str = "", plural: str = "") -> str:
    """A whole number, as in "1,200", or with its noun, as in "1 study" and "3 studies"."""
    word = noun if round(value) == 1 else plural or (noun and f"{noun}s")
    return f"{round(value):,} {word}".rstrip()


def percent(value: float, mcse: float = 0.0, digits: int = 3) -> str:
    """A proportion as a percentage. One short of certainty gains the digits that keep it below 100%."""
    if not math.isfinite(value):
        return _written(value, 0)
    wanted = _decimals(100 * value, digits)
    if 0.99 < value < 1:
        wanted = max(wanted, _decimals(100 * (1 - value), 1))
    return f"{_written(100 * value, _supported(100 * value, 100 * mcse, wanted))}%"


def level(interval: float) -> str:
    """An interval's probability as the user set it: "95%", "97.5%"."""
    return f"{100 * interval:.10g}%"


def probability(value: float, mcse: float = 0.0) -> str:
    """A probability as a percentage. Draws cannot show certainty, so it is never "0%" or "100%"."""
    if math.isnan(value):
        return MISSING
    tail = 100 * min(value, 1 - value)
    decimals = 1 if tail < 1 and mcse <= 0.001 else 0
    smallest = 10.0**-decimals
    if tail < smallest:
        return f"<{smallest:g}%" if value < 0.5 else f">{100 - smallest:g}%"
    return f"{100 * value:.{decimals}f}%"


def sureness(value: float) -> str:
    """A probability above a half, in plain words."""
    steps = {0.99: "almost certain", 0.95: "very likely", 0.8: "likely"}
    return next((words for least, words in steps.items() if value >= least), "more likely than not")


def estimate(row: Any, interval: float | None = None, *, as_percent: bool = False) -> str:
    """ "0.78 (0.68 to 0.90)", or given `interval`, "0.78 (95% interval 0.68 to 0.90)"."""
    median, lower, upper = estimate_parts(row, as_percent=as_percent)
    return f"{median} ({f'{level(interval)} interval ' if interval else ''}{lower} to {upper})"


def estimate_parts(row: Any, *, as_percent: bool = False) -> list[str]:
    """The median, lower and upper of a summary's row (a Series or dict), to matching decimals.

    The row's `mcse_median`, `mcse_lower` and `mcse_upper` limit the digits, where it has them.
    """
    scale, unit = (100, "%") if as_percent else (1, "")
    values = [scale * float(row[key]) for key in ENDS]
    width = values[2] - values[1]
    to_show_width = _decimals(width, 2) if ROUNDING * abs(values[2]) < width < math.inf else -math.inf
    own = [
        _supported(value, scale * row.get(f"mcse_{key}", 0.0), int(max(_decimals(value, 3), to_show_width)))
        for key, value in zip(ENDS, values, strict=True)
    ]
    shared = min((d for d, value in zip(own, values, strict=True) if 0 < abs(value) < math.inf), default=0)
    # A value far smaller than its neighbours keeps two digits of its own, unless they are only noise.
    noise = 1e-5 * min(-values[1], values[2])
    texts = []
    for value, decimals in zip(values, own, strict=True):
        is_zero = round(value, decimals) == 0 or abs(value) < noise < math.inf
        text = _written(value, shared if is_zero else max(shared, min(decimals, _decimals(value, 2))))
        if as_percent and value < 100 and text.startswith("100"):
            text = ">99"  # rounding must not make it certain
        texts.append(text + unit if math.isfinite(value) else text)
    return texts


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """ "a, b and c"."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def capital(text: str) -> str:
    """Text to start a sentence or heading. A first word like a code stays as typed: mRNA, bed_days, x."""
    first = text.partition(" ")[0]
    is_word = first.islower() and (first == "a" or re.fullmatch(r"[^\W\d_]{2}[^\d_]*", first))
    return text[0].upper() + text[1:] if is_word else text


def _decimals(value: float, digits: int) -> int:
    """The decimal places that show `digits` significant digits; negative for tens, hundreds and so on."""
    if value == 0 or not math.isfinite(value):
        return 0
    return digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2])


def _supported(value: float, mcse: float, wanted: int) -> int:
    """`wanted` decimal places, less those finer than `mcse`. A value clear of zero keeps one digit."""
    if not mcse > 0:
        return wanted
    if math.isinf(mcse):
        return min(wanted, _decimals(value, 1))
    allowed = -math.ceil(math.log10(mcse))
    if abs(value) > mcse or abs(value) >= 1:
        allowed = max(allowed, _decimals(value, 1))
    return min(wanted, allowed)


def _written(value: float, decimals: int) -> str:
    if math.isnan(value):
        return MISSING
    rounded = round(float(value), decimals) + 0.0  # adding zero turns -0.0 into 0.0
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif rounded and not 1e-7 <= abs(rounded) < 1e12:
        text = f"{rounded:.{max(decimals - _decimals(rounded, 1), 0)}e}"
    else:
        text = f"{rounded:,.{max(decimals, 0)}f}" if rounded or decimals <= 7 else "0"
    return text.replace("-", MINUS)
