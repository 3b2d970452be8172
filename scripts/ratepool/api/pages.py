"""A report that is written with no folder round it."""

import re

# Users' text is escaped, so only the templates' own markup can match.
OF_OTHER_FILES = re.compile(
    r'<(span|p) class="files">.*?</\1>|<footer>.*?</footer>'
    r'|<section id="pages">.*?</section>|<a href="#pages">.*?</a>',
    re.DOTALL,
)
LINK_TO_A_PAGE = re.compile(r'<a href="[^":#]+\.html">(.*?)</a>', re.DOTALL)


def standing_alone(page: str) -> str:
    """Less the links that would lead nowhere."""
    return LINK_TO_A_PAGE.sub(r"\1", OF_OTHER_FILES.sub("", page))
