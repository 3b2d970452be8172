"""Plain English from the names of columns, for a report whose config has no labels."""

import re

# What a yes/no or count column counts, where its name is no plural noun.
EVENTS = {
    **dict.fromkeys(["died", "dead", "death", "mortality"], "deaths"),
    **dict.fromkeys(["survived", "alive"], "survivors"),
    **dict.fromkeys(["admit", "admitted"], "admissions"),
    **dict.fromkeys(["readmit", "readmitted"], "readmissions"),
    **dict.fromkeys(["incidence", "case"], "cases"),
    **dict.fromkeys(["pass", "passed"], "passes"),
    **dict.fromkeys(["fail", "failed", "failure"], "failures"),
    **dict.fromkeys(["cure", "cured"], "cures"),
    **dict.fromkeys(["fell", "fall"], "falls"),
    **dict.fromkeys(["click", "clicked"], "clicks"),
    "infected": "infections",
    "converted": "conversions",
    "germinated": "germinations",
    "recovered": "recoveries",
    "relapsed": "relapses",
    "responded": "responses",
    "success": "successes",
}
COUNTING = r"^(n|no|num|number|count|total)( of)? | (n|count|total|flag|yn)$"
CODING = r"(?<=[a-z]{3})( ?ID| id|Id| code| name| no| number)$"
ACRONYMS = {"icu", "gp", "ccg", "icb", "nicu", "picu"}
IRREGULAR = {"person": "people", "child": "children", "woman": "women", "man": "men", "species": "species"}


def events_noun(column: str) -> str:
    """In the plural. A name such as y says nothing, so they are just events."""
    name = re.sub(COUNTING, "", spaced(column), flags=re.IGNORECASE)
    if is_plural(name):
        return name
    known = [EVENTS[word] for word in re.findall("[a-z]+", name.lower()) if word in EVENTS]
    if len(known) == 1 and not re.search(r"\b(not?|non)\b|[-+]", name.lower()):
        return known[0]
    return f"{name}s" if re.fullmatch(r"[A-Za-z ]{3,}[ts]ion", name) else "events"


def trials_noun(column: str) -> str | None:
    name = re.sub(COUNTING, "", spaced(column), flags=re.IGNORECASE)
    return name if is_plural(name) else None


def unit_noun(column: str) -> str:
    """In the singular. A name that is no word, such as g2, is quoted."""
    name = re.sub(CODING, "", spaced(column))
    if name.lower() in ACRONYMS:
        return name.upper()
    if name in IRREGULAR or re.fullmatch(r"[A-Z]{3,4}|([A-Za-z]+ )*[A-Za-z][a-z]{2,}", name):
        return singular(name) if is_plural(name) and name not in IRREGULAR else name
    return f"“{column}” group"


def spaced(column: str) -> str:
    return re.sub(r"[_.]+", " ", column).strip()


def is_plural(name: str) -> bool:
    return re.fullmatch(r"[\w .]{2,}[^\Wsui]s", name, re.IGNORECASE) is not None


def plural(word: str) -> str:
    if word in IRREGULAR or not re.search(r"[A-Za-z]$", word):
        return IRREGULAR.get(word, word)
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", word)
    return stem + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def singular(words: str) -> str:
    """ "catheter days" to "catheter day", and "days at risk" to "day at risk". Others stay as they are."""
    head, *rest = re.split(r"(?= (?:of|at|in|on|with|under) )", words, maxsplit=1)
    for ending, single in (
        (r"(?<=\w\w)ies$", "y"),
        (r"(?<=ss|ch|sh)es$", ""),
        (r"(?<!s)s$", ""),
        ("people$", "person"),
    ):
        if re.search(ending, head):
            return "".join([re.sub(ending, single, head), *rest])
    return words
