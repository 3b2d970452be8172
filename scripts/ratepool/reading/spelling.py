"""What the text of a cell looks like, before anything is known of its column."""

import re
import unicodedata

from ratepool.reading.numerals import MISSING

Row = tuple[str, ...]

INVISIBLE = "\ufeff\u200b\u200e\u200f"
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
NUMBER_LIKE = re.compile(r"[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?")
YES_NO = dict.fromkeys(["yes", "y", "true", "t"], 1.0) | dict.fromkeys(["no", "n", "false", "f"], 0.0)

# What publishers of statistics put in place of a count.
MARKER = re.compile(
    r"[*†‡^~:]+|\.{2,3}|…|-{2,3}|[\[(][a-z][\])]|(?:[<≤]=?|less than|fewer than|under) ?\d+\*?"
    r"|(?:data )?(?:suppressed|withheld|redacted|masked|unavailable|not (?:available|applicable|reported))"
    r"|too (?:few|small).*|number of cases too small",
    re.IGNORECASE,
)

_WHOLE, _SHARE = r"\d(?:[\d.,'’\s]*\d)?", r"<?\s*\d*[.,]?\d+\s*"
_OUT_OF = rf"\s*(?:/|(?:out )?of)\s*(?P<total>{_WHOLE})"
COUNT_FORMS = (
    re.compile(rf"(?P<events>{_WHOLE}){_OUT_OF}(?:\s*[(\[]{_SHARE}%?\s*[)\]])?"),  # 12/150 (8%)
    re.compile(rf"(?P<events>{_WHOLE})\s*[(\[]{_SHARE}%\s*[)\]]"),  # 12 (8%)
    re.compile(rf"{_SHARE}%\s*[(\[](?:n ?= ?)?(?P<events>{_WHOLE})(?:{_OUT_OF})?[)\]]"),  # 8% (12/150)
)
# 12 (8) might be a mean and an SD, so it is a count only under a heading such as "n (%)".
BARE_SHARE = re.compile(rf"(?P<events>{_WHOLE})\s*[(\[]{_SHARE}[)\]]")

_FIGURE = r"[-+−–]?(?:\d+(?:[.,]\d+)?|\.\d+)"
_LIMITS = rf"(?P<lower>{_FIGURE})(?:\s*(?:to|[-–—;])\s*|,\s+|(?<=\.\d\d),)(?P<upper>{_FIGURE})"
JOINED_FORMS = (
    re.compile(rf"(?P<mean>{_FIGURE})\s*(?:±|\+/?-)\s*(?P<sd>{_FIGURE})"),  # 5.1 ± 1.2
    re.compile(rf"(?P<mean>{_FIGURE})\s*\(\s*(?:SD:? ?)?(?P<sd>{_FIGURE})\s*\)"),  # 5.1 (1.2)
    re.compile(rf"(?P<estimate>{_FIGURE})\s*[(\[]\s*(?:95% ?CI[:,]? ?)?{_LIMITS}\s*[)\]]"),  # 1.2 (0.9-1.5)
    re.compile(rf"[(\[]?{_LIMITS}[)\]]?"),  # 0.9 to 1.5
)


def tidy(text: str) -> str:
    """A cell without the spaces around it, and spelled in one way where several look alike."""
    if not text.isprintable():
        text = CONTROL.sub(" ", text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\u00a0", " ")).strip().strip(INVISIBLE)
    return text.strip()


def tidy_all(texts: list[str]) -> list[str]:
    joined = "".join(texts)
    return list(map(str.strip if joined.isascii() and joined.isprintable() else tidy, texts))


def fold(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", tidy(name)).casefold().split())


def filled(row: Row) -> dict[int, str]:
    """The cells that are not empty, by position."""
    return {position: text for position, cell in enumerate(row) if cell and (text := tidy(cell))}


def filled_width(row: Row) -> int:
    """The number of cells up to the last that is not empty."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if tidy(cell)), 0)


def count_parts(text: str, heading: str = "") -> dict[str, str]:
    """The `events` and any `total` of a cell such as 12/150 or 12 (8%). Empty for other text."""
    for form in (*COUNT_FORMS, BARE_SHARE) if "(%)" in heading else COUNT_FORMS:
        if match := form.fullmatch(text):
            return {part: number for part, number in match.groupdict().items() if number}
    return {}


def joined_figures(text: str) -> dict[str, str]:
    """The figures of a cell such as 5.1 (1.2) or 1.2 (0.9-1.5), by config key. Empty for other text."""
    for form in JOINED_FORMS:
        if match := form.fullmatch(text):
            return {key: figure.replace("–", "-") for key, figure in match.groupdict().items()}
    return {}


def is_figure(text: str) -> bool:
    """Whether a cell is a number, or a count with its total or share."""
    return bool(NUMBER_LIKE.fullmatch(text) or count_parts(text, "(%)"))


def is_value(text: str) -> bool:
    """Whether a cell could stand in a column of counts or of yes and no."""
    folded = text.casefold()
    return is_figure(text) or folded in YES_NO or folded in MISSING or bool(MARKER.fullmatch(text))
