"""A report that is written with no folder round it, or with no index above it."""

import re

# Users' text is escaped, so only the templates' own markup can match.
TRAIL = re.compile(r'<nav class="trail".*?</nav>', re.DOTALL)
OF_OTHER_FILES = re.compile(
    r'<(span|p) class="files">.*?</\1>|<footer>.*?</footer>'
    r'|<section id="pages">.*?</section>|<a href="#pages">.*?</a>',
    re.DOTALL,
)
LINK_TO_A_PAGE = re.compile(r'<a href="[^":#]+\.html">(.*?)</a>', re.DOTALL)


def without_trail(page: str) -> str:
    """Less the links to the pages above it."""
    return TRAIL.sub("", page)


def standing_alone(page: str) -> str:
    """Less the links that would lead nowhere."""
    return LINK_TO_A_PAGE.sub(r"\1", OF_OTHER_FILES.sub("", without_trail(page)))
