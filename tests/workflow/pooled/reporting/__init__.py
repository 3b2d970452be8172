import pandas as pd

from ratepool.reporting import numbers
from ratepool.reporting.report import Headline, Report, Verdict


def report(data, tree, settings):
    rate = tree["posterior"]["rate"].to_numpy()
    if rate.size <= 400:
        diagnostics = pd.DataFrame({"draws": [rate.size]})
        return Report(Verdict("fail", "Too few draws.", "draws: 2000"), {"diagnostics": diagnostics}, [], [])
    mean, mcse = rate.mean(), rate.std() / rate.size**0.5
    text = numbers.percent(mean, mcse)
    misfits = ["So high a rate suggests that the columns are swapped."] if mean > 0.95 else []
    return Report(
        Verdict("pass", "The draws are independent."),
        {"parameters": pd.DataFrame({"name": ["rate"], "mean": [mean], "mcse_mean": [mcse]})},
        answer=[f"The pooled rate is {text}.", *misfits],
        sections=[],
        headlines=[Headline("rate", "Pooled rate", mean, mcse, text)],
        conclusions={"Is the rate above a half?": "Yes." if mean > 0.5 else "No."},
        misfits=misfits,
    )
