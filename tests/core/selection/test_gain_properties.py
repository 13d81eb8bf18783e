"""Whatever the table, the gain gives a whole and consistent answer."""

import numpy as np
from hypothesis import given, settings

from relief_core.data.table import Table
from relief_core.job.request import ScoreRequest
from relief_core.job.steps import score
from relief_core.runtime.run import Run
from tests.core.synthetic import cases


@settings(max_examples=60)
@given(cases())
def test_the_shortlist_leads_and_holds_all_the_gain(case):
    categorical = np.array(case.names)[case.categorical].tolist()
    request = ScoreRequest(
        target="y", task=case.task, features=case.names, categorical=categorical, significance=False
    )
    table = Table([*case.names, "y"], np.column_stack([case.cells, case.y]))
    ranking = score(table, request, Run(threads=1))
    names, size = [feature.name for feature in ranking.features], len(ranking.shortlist)
    assert (sorted(names), names[:size]) == (case.names, ranking.shortlist)
    assert all(feature.effect for feature in ranking.features[:size])
    assert not any(feature.gain for feature in ranking.features[size:])
    assert 0 <= ranking.explained <= sum(feature.gain for feature in ranking.features) + 1e-9 < 1.01
