import numpy as np
import pytest
from scipy import stats

from relief_core.runtime.run import Run
from relief_core.selection.redundancy import find_leaders
from relief_core.stats.association import Profiles
from tests.core.scoring_cases import table_of

ROWS = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def association(first, second):
    table = table_of(first=first, second=second)
    profiles = Profiles.of(table.values, [0 in table.levels, 1 in table.levels])
    both_ways = profiles.association(profiles)
    assert both_ways[0, 1] == pytest.approx(both_ways[1, 0], abs=1e-4)
    return both_ways[0, 1]


def leaders(max_correlation, *columns):
    table = table_of(**{f"c{number}": column for number, column in enumerate(columns)})
    positions = np.arange(len(columns))
    categorical = np.isin(positions, list(table.levels))
    return find_leaders(table, positions, categorical, max_correlation, Run()).tolist()


def less_chance(measure, freedom):
    chance = freedom / (ROWS - 1)
    return pytest.approx(np.sqrt((measure**2 - chance) / (1 - chance)), abs=1e-5)


def test_numbers_are_compared_by_spearman(rng):
    first = rng.integers(0, 9, ROWS)
    second = -np.exp(first + rng.normal(0, 3, ROWS))
    assert association(first, second) == less_chance(stats.spearmanr(first, second).statistic, 1)


def test_categories_are_compared_by_cramers_v(rng):
    first = rng.integers(0, 5, ROWS)
    second = np.where(rng.random(ROWS) < 0.7, first % 3, rng.integers(0, 3, ROWS))
    expected = stats.contingency.association(stats.contingency.crosstab(first, second).count)
    assert association(first.astype(str), second.astype(str)) == less_chance(expected, 4)


def test_a_number_and_a_category_are_compared_by_the_correlation_ratio(rng):
    kind = rng.integers(0, 4, ROWS)
    number = kind % 2 + rng.normal(0, 0.5, ROWS)
    explained = stats.kruskal(*(number[kind == level] for level in range(4))).statistic / (ROWS - 1)
    assert association(number, kind.astype(str)) == less_chance(np.sqrt(explained), 3)


def test_a_shared_wild_cell_does_not_make_columns_alike(rng):
    first, second = rng.normal(size=(2, ROWS))
    first[0] = second[0] = -9999
    assert association(first, second) < 0.2


def test_gaps_do_not_hide_a_copy(rng):
    first = rng.normal(size=ROWS)
    assert association(first, np.where(rng.random(ROWS) < 0.6, np.nan, first)) > 0.98


def test_columns_with_next_to_nothing_in_common_are_not_alike(rng):
    first, second = rng.normal(size=(2, ROWS))
    first[201:], second[:199] = np.nan, np.nan
    assert association(first, second) == 0
    assert association(first, np.ones(ROWS)) == 0
    assert association(first, np.full(ROWS, np.nan)) == 0


def test_many_levels_are_alike_only_when_they_match(rng):
    first, second = rng.integers(0, 150, (2, ROWS))
    assert association(first.astype(str), second.astype(str)) < 0.2
    assert association(first.astype(str), (999 - first).astype(str)) > 0.999


def test_a_chain_of_near_copies_keeps_both_ends(rng):
    first, last = rng.normal(size=(2, ROWS))
    assert leaders(0.6, first, first + last, last) == [0, 0, 2]


def test_copies_are_found_across_blocks(rng):
    columns = rng.normal(size=(300, 60))
    assert leaders(0.95, *columns, *-columns) == 2 * list(range(300))
