import pytest

from benchmarks.corpus import findings, scan
from benchmarks.recorded import RECORDED
from benchmarks.tables import read_cases
from simulation.lab.recipe import ORDINARY
from simulation.lab.recipes import RECIPES
from tests.detector.builders import bundle

CASES = {case["case"]: case for case in read_cases(RECORDED / "cases.tsv")}
MOST_INCIDENTS = 15


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["family"] != ORDINARY])
def test_an_attack_is_found(name):
    incidents = scan(bundle(), RECORDED / name, CASES[name])
    assert findings(CASES[name], incidents), [each.summary for each in incidents]
    assert len(incidents) <= MOST_INCIDENTS


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["family"] == ORDINARY])
def test_ordinary_traffic_is_quiet(name):
    assert [each.summary for each in scan(bundle(), RECORDED / name, CASES[name])] == []


def test_every_recipe_has_a_capture_and_a_row():
    captures = {str(path.relative_to(RECORDED)) for path in RECORDED.glob("*/*")}
    assert captures == set(CASES) == {recipe.file for recipe in RECIPES.values()}
