"""A stored ranking in the forms that clients ask for. Nothing here scores again."""

from pathlib import Path
from typing import Literal

from relief_core.job.reduction import reduce_table
from relief_core.job.reselection import amended, reselect
from relief_core.job.result import Feature, Ranking
from relief_core.selection.rules import Selection
from relief_worker.datasets.export import csv_bytes, write_table
from relief_worker.store.tables import load_table


def weights(
    result: bytes,
    selection: Selection,
    scored: Path | None,
    top: int | None,
    format: Literal["json", "csv"],
) -> bytes:
    ranking = Ranking.model_validate_json(result)
    if (asked := amended(ranking, selection)) != ranking.selection:
        ranking = ranking.selecting(asked, _select(ranking, selection, scored))
    if top is not None:
        ranking = ranking.top(top)
    if format == "json":
        return ranking.model_dump_json().encode()
    features = ranking.features
    columns = {name: [getattr(one, name) for one in features] for name in Feature.model_fields}
    return csv_bytes(columns | {"effect": [one.effect and one.effect.sentence for one in features]})


def selected(result: bytes, selection: Selection, scored: Path | None) -> list[str]:
    """`scored` is the job's own table, which only `max_correlation` needs."""
    return _select(Ranking.model_validate_json(result), selection, scored)


def export(
    result: bytes,
    selection: Selection,
    scored: Path | None,
    source: Path,
    weighted: bool,
    format: Literal["csv", "parquet"],
    target: Path,
) -> None:
    ranking = Ranking.model_validate_json(result)
    if weighted and selection == Selection():
        names = [feature.name for feature in ranking.features]
    else:
        names = _select(ranking, selection, scored)
    write_table(reduce_table(load_table(source), ranking, names, weighted), target, format)


def _select(ranking: Ranking, selection: Selection, scored: Path | None) -> list[str]:
    if selection == Selection():
        return ranking.selected
    return reselect(ranking, selection, load_table(scored) if scored else None)
