"""A ranking and a check, laid out for people."""

from collections.abc import Iterator

from rich.bar import Bar
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from relief_service.cli.remote import Json
from relief_service.cli.terminal import plain

BAR_WIDTH = 20
STAND_INS_SHOWN = 5
LEAK = "possible_leak"
PAIRS_SHOWN = 5
VERDICTS = {
    "stable": ("Stable: no change from the baseline is worth an alarm.", "bold green"),
    "drift": ("Drift: something that matters has changed since the baseline.", "bold red"),
    "insufficient_data": ("No verdict: there is not enough data.", "bold yellow"),
}


def ranking_view(ranking: Json, top: int) -> Iterator[RenderableType]:
    features, selected = ranking["features"], ranking["selected"]
    method = f"{ranking['algorithm']['name']}, {ranking['task']}, {ranking['rows_used']:,} rows"
    yield plain(f"What matters for '{ranking['target']}' ({method})", "bold")
    yield Text()
    yield from _shortlist(ranking)
    yield _weights(features[:top], ranking["rank_by"])
    if len(features) > top:
        yield Text(f"and {len(features) - top:,} more, which --top shows", "dim")
    yield Text()
    rule = ranking["selection"]["rule"]
    count = f"Selected {len(selected):,} of {len(features):,} ({rule})"
    yield plain(f"{count}: {_listed(selected, top)}" if selected else count, "bold")
    if unclear := [one["name"] for one in features if one.get("verdict") == "unclear"]:
        yield plain(f"These rows cannot tell: {_listed(unclear, top)}")
    if pairs := [" x ".join(pair["features"]) for pair in ranking.get("pairs", ())]:
        yield plain(f"More together than apart: {_listed(pairs, PAIRS_SHOWN)}")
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


def _shortlist(ranking: Json) -> Iterator[Text]:
    for note in ranking["notes"]:
        if note["code"] == LEAK:
            yield from (plain(f"Possible leak: {note['message']}", "bold red"), Text())
    if ranking["shortlist"]:
        share = f"{ranking['explained']:.0%}"
        yield Text(f"The shortlist, which explains {share} of the variation:", "bold")
        by_name = {feature["name"]: feature for feature in ranking["features"]}
        for name in ranking["shortlist"]:
            yield plain(f"  {by_name[name]['effect']['sentence']}")
            if others := [other for other, one in by_name.items() if one["stands_in_for"] == name]:
                yield plain(f"    Would do as well: {_listed(others, STAND_INS_SHOWN)}", "dim")
        yield Text()


def _weights(features: list[Json], rank_by: str) -> Table:
    gained = {"Gain": ("gain", ".3f")} if features[0]["gain"] is not None else {}
    tested = any(feature["q_value"] is not None for feature in features)
    evidence = {"z": ("z_score", ".1f"), "q-value": ("q_value", ".2g")} if tested else {}
    figures = gained | {"Weight": ("weight", ".4f")} | evidence
    judged = any(feature.get("verdict") for feature in features)
    table = Table(
        _figures("Rank"),
        Column("Feature", overflow="fold", max_width=48),
        Column(max_width=BAR_WIDTH),
        *map(_figures, figures),
        *[Column("Verdict", no_wrap=True)] * judged,
        _figures("Selected"),
        box=None,
        pad_edge=False,
    )
    highest = max((feature[rank_by] for feature in features), default=0)
    for feature in features:
        chosen = feature["selected"]
        table.add_row(
            str(feature["rank"]),
            plain(feature["name"]),
            Bar(highest, 0, feature[rank_by], color="green" if chosen else "default"),
            *(_figure(feature[field], spec) for field, spec in figures.values()),
            *[feature.get("verdict") or ""] * judged,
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
        if note["code"] != LEAK:
            yield plain(f"Note: {note['message']}", "dim")
