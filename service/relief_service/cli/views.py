"""A ranking and a check, laid out for people."""

from collections.abc import Iterator

from rich.bar import Bar
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from relief_service.cli.remote import Json
from relief_service.cli.terminal import plain

BAR_WIDTH = 20
VERDICTS = {
    "stable": ("Stable: the features matter as they did in the baseline.", "bold green"),
    "drift": ("Drift: what matters has changed since the baseline.", "bold red"),
    "insufficient_data": ("No verdict: there is not enough data.", "bold yellow"),
}


def ranking_view(ranking: Json, top: int) -> Iterator[RenderableType]:
    features, selected = ranking["features"], ranking["selected"]
    method = f"{ranking['algorithm']['name']}, {ranking['task']}, {ranking['rows_used']:,} rows"
    yield plain(f"What matters for '{ranking['target']}' ({method})", "bold")
    yield Text()
    yield _weights(features[:top])
    if len(features) > top:
        yield Text(f"and {len(features) - top:,} more, which --top shows", "dim")
    yield Text()
    rule = ranking["selection"]["rule"]
    count = f"Selected {len(selected):,} of {len(features):,} ({rule})"
    yield plain(f"{count}: {_listed(selected, top)}" if selected else count, "bold")
    if left_out := [f"{one['name']} ({one['reason']})" for one in ranking["excluded"]]:
        yield plain(f"Left out: {_listed(left_out, top)}")
    yield from _notes(ranking)


def check_view(check: Json) -> Iterator[RenderableType]:
    yield Text(*VERDICTS[check["verdict"]])
    if check["from"]:
        yield plain(f"  Rows from {check['from']} to {check['to']}")
    if skill := check["skill"]:
        yield plain(
            f"  Skill {skill['window']:.2f}, against {skill['baseline']:.2f} in the baseline. "
            f"A drop of {check['detectable_drop']:.2f} would probably show."
        )
    for finding in check["findings"]:
        yield plain(f"  {finding['kind']}: {finding['message']}")
    yield from _notes(check)


def _weights(features: list[Json]) -> Table:
    tested = any(feature["q_value"] is not None for feature in features)
    evidence = {"z": ("z_score", ".1f"), "q-value": ("q_value", ".2g")} if tested else {}
    table = Table(
        _figures("Rank"),
        Column("Feature", overflow="fold", max_width=48),
        _figures("Weight"),
        Column(max_width=BAR_WIDTH),
        *map(_figures, evidence),
        _figures("Selected"),
        box=None,
        pad_edge=False,
    )
    highest = max((feature["weight"] for feature in features), default=0)
    for feature in features:
        chosen = feature["selected"]
        table.add_row(
            str(feature["rank"]),
            plain(feature["name"]),
            f"{feature['weight']:.4f}",
            Bar(highest, 0, feature["weight"], color="green" if chosen else "default"),
            *(_figure(feature[field], spec) for field, spec in evidence.values()),
            "yes" if chosen else "no",
            style=None if chosen else "dim",
        )
    return table


def _figures(title: str) -> Column:
    return Column(title, justify="right", no_wrap=True)


def _figure(value: float | None, spec: str) -> str:
    return "" if value is None else format(value, spec)


def _listed(names: list[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _notes(result: Json) -> Iterator[Text]:
    for note in result["notes"]:
        yield plain(f"Note: {note['message']}", "dim")
