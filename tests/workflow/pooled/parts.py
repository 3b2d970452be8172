from ratepool.parts import Part
from ratepool.reading.table import read_table


def split(settings):
    if not settings.by_unit:
        return []
    table = read_table(settings, ["unit", "trials"])
    return [
        Part(
            str(number), unit, {"select": {"unit": {"exactly": unit}}}, "" if trials else "It has no trials."
        )
        for number, (unit, trials) in enumerate(
            zip(table.text("unit"), table.counts("trials"), strict=True), 1
        )
    ]
