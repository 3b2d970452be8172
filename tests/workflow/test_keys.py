from dataclasses import dataclass

import grimp
import numpy as np
import pytest

from ratepool.kinds import KINDS
from ratepool.workflow.keys import LIBRARY, digest, fit_code


@dataclass
class Input:
    events: np.ndarray
    priors: dict


def test_a_digest_follows_content_and_not_memory_layout():
    events = np.arange(6.0).reshape(2, 3)
    priors = {"a": 1, "b": 2}
    assert digest(Input(events, priors)) == digest(Input(np.asfortranarray(events), dict(priors)))
    others = [
        Input(events.reshape(3, 2), priors),
        Input(events + 1e-15, priors),
        Input(events, {"a": 2, "b": 1}),
    ]
    assert len({digest(each) for each in [Input(events, priors), *others]}) == 4


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_fits_code_is_what_an_independent_import_graph_finds(kind):
    graph = grimp.build_graph("ratepool", cache_dir=None)
    for module in [module for module in graph.modules if module.endswith((".settings", ".limits"))]:
        graph.remove_module(module)
    start = f"ratepool.{kind.fitter}"
    files = [path.relative_to(LIBRARY.parent).with_suffix("") for path in fit_code(kind.fitter)]
    found = {".".join(file.parts).removesuffix(".__init__") for file in files}
    needed = {start, *graph.find_upstream_modules(start)}
    assert needed <= found
    assert all(graph.find_children(extra) for extra in found - needed)  # packages that hold those modules


def test_a_kind_names_those_that_it_builds_on():
    """Or an edit to them would leave its reports stale."""
    graph = grimp.build_graph("ratepool", cache_dir=None)
    packages = {name: f"ratepool.{kind.package}" for name, kind in KINDS.items()}
    for name, kind in KINDS.items():
        used = graph.find_upstream_modules(packages[name], as_package=True)
        found = {other for other in KINDS if any(f"{it}.".startswith(f"{packages[other]}.") for it in used)}
        assert found == set(kind.builds_on)
