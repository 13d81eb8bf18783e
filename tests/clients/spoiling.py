"""Valid request bodies with one thing wrong. They get further in than wholly random ones."""

import json
import math
from copy import deepcopy
from functools import reduce
from operator import getitem

from hypothesis import strategies as st

from tests.support.calls import TINY

JOB = {"data": TINY, "target": "label"}
JOBS = [
    JOB
    | {
        "task": "classification",
        "features": ["signal", "noise"],
        "categorical": ["noise"],
        "algorithm": {"name": "relieff", "n_neighbors": 3, "sample": 0.9, "random_state": 1},
        "selection": {"rule": "top_k", "value": 1, "max_correlation": 0.9},
    },
    JOB
    | {
        "target": "signal",
        "exclude": [],
        "min_variance": 0.0,
        "algorithm": {
            "name": "turf",
            "base": {"name": "multisurf", "numeric_share": 0.5, "multipliers": {"noise": 2}},
            "drop": 0.5,
            "keep": 1,
        },
        "stability": {"subsamples": 2, "fraction": 0.8},
    },
]
OPTIONS = [
    {"name": "a", "alpha": 0.01, "min_rows": 20, "window_rows": 40, "threshold": 0.1},
    {"name": "b", "schedule": {"cron": "0 6 1 1 *", "timezone": "Asia/Shanghai"}},
    {"name": "c", "schedule": {"every_seconds": 3600}, "paused": True},
    {"name": "d", "schedule": {"new_rows_fraction": 500}, "source_options": {"delimiter": ";"}},
]
BODIES = {
    "POST /v1/jobs?wait=60": JOBS,
    "POST /v1/monitors": [options | {"baseline": JOB} for options in OPTIONS],
    "PATCH /v1/monitors/{monitors}": OPTIONS,
    "POST /v1/monitors/{monitors}/batches": [{"data": TINY}],
    "POST /v1/monitors/{monitors}/baseline": [JOBS[0], {"data": TINY}],
}

NUMBERS = [0, -1, 1, 2, 0.5, 1e-320, 1e308, 2**31, 2**63, 10**400, math.nan, math.inf]
TEXTS = ["", " ", "\0", "\ud800", "温度", "../..", "x" * 5_000, "1", "label", "signal", "auto"]
ODD = st.sampled_from([*NUMBERS, *TEXTS, None, True, False, [], {}, [[]], [None], {"": None}])


def places(value, way=()):
    """The way to each part of a JSON value. Two items stand for a whole list."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield (*way, key)
            yield from places(value[key], (*way, key))


@st.composite
def spoiled(draw, bodies):
    body = deepcopy(draw(st.sampled_from(bodies)))
    *way, key = draw(st.sampled_from(list(places(body))))
    parent = reduce(getitem, way, body)
    match draw(st.sampled_from(["replace"] * 6 + ["remove", "garble"])):
        case "replace":
            parent[key] = draw(ODD)
        case "remove":
            del parent[key]
        case "garble":
            whole = json.dumps(body).encode()
            cut = draw(st.integers(0, len(whole)))
            return whole[:cut] + draw(st.binary(max_size=3)) + whole[cut + 1 :]
    return json.dumps(body).encode()
