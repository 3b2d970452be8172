"""A fit as a console or a notebook shows it."""

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from ratepool.api.results import AnalysisResults

MOST_LISTED = 12

templates = Environment(
    loader=PackageLoader("ratepool.api"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def shown(results: AnalysisResults, template: str) -> str:
    summary = results.summary
    rows = [(headline["label"], headline["text"]) for headline in summary["headlines"]]
    for slot in summary.get("parts", []):
        heading = f"{slot['name']} ({slot['title']})" if slot["title"] else slot["name"]
        part = results.parts.get(slot["name"])
        rows.append((heading, _outcome(part) if part else "No fit"))
    text = templates.get_template(template).render(
        summary,
        misfits=summary.get("misfits", []),
        caveats=list(results.caveats),
        notes=[note for note in results.notes if note not in summary["answer"]],
        rows=rows[:MOST_LISTED],
        more=max(0, len(rows) - MOST_LISTED),
        contents={".tables": results.table_names, ".figures": results.figure_names},
        has_parts="parts" in summary,
    )
    return text.strip()


def _outcome(part: AnalysisResults) -> str:
    level, headlines = part.summary["verdict"]["level"], part.summary["headlines"]
    said = [f"{first['label']}: {first['text']}" for first in headlines[:1]]
    return ", ".join(said if level == "pass" else [*said, f"verdict: {level}"])
