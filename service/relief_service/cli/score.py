"""`relief score`: from a file to a ranked table."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from relief_service.cli.options import (
    LOCAL_URL,
    AsJson,
    Key,
    Read,
    Report,
    ServiceUrl,
    Timeout,
    check_outputs,
    pairs,
)

FEATURES_SHOWN = 30

app = typer.Typer()
_columns = partial(typer.Option, metavar="COLUMN", rich_help_panel="Columns")
_method = partial(typer.Option, rich_help_panel="Method")
_output = partial(typer.Option, rich_help_panel="Output")
_files = partial(typer.Option, rich_help_panel="Files")
Names = list[str] | None


@app.command()
def score(
    file: Annotated[
        Path, typer.Argument(help="A table: CSV, Excel, Parquet, a PLINK .bed and more.")
    ],
    target: Annotated[
        str | None, _columns("--target", "-t", help="The column to explain. For PLINK, PHENOTYPE.")
    ] = None,
    feature: Annotated[Names, _columns(help="Score only these. Repeatable.")] = None,
    exclude: Annotated[Names, _columns(help="Leave these out. Repeatable.")] = None,
    categorical: Annotated[Names, _columns(help="Its numbers are codes. Repeatable.")] = None,
    group: Annotated[str | None, _columns(help="Says which rows belong together.")] = None,
    time: Annotated[str | None, _columns(help="Orders the rows in time.")] = None,
    covariate: Annotated[
        Names, _columns("--covariate", "--covariates", help="Hold these fixed. Repeatable.")
    ] = None,
    independent_rows: Annotated[
        bool, _method("--independent-rows", help="Search for neither time order nor groups.")
    ] = False,
    task: Annotated[str | None, _method(help="classification or regression.")] = None,
    algorithm: Annotated[str, _method(help="Such as relieff, multisurf or turf.")] = "auto",
    neighbors: Annotated[int | None, _method(help="The number of neighbours.")] = None,
    sample: Annotated[
        str | None, _method(help="Score only a count or fraction of the rows, or auto.")
    ] = None,
    rank_by: Annotated[
        str | None, _method(help="gain, weight or z_score. Default: gain for auto, else weight.")
    ] = None,
    select: Annotated[
        str | None,
        _method(
            metavar="RULE[=VALUE]", help="Such as shortlist or top_k=10. Default: significant."
        ),
    ] = None,
    max_correlation: Annotated[
        float | None, _method(help="Of features more alike than this, select only the best.")
    ] = None,
    significance: Annotated[bool, _method(help="Test each feature against noise.")] = True,
    pair_scan: Annotated[
        str | None, _method("--pairs", help="Scan for pairs that interact: auto, all or false.")
    ] = None,
    analyses: Annotated[
        bool,
        _method("--analyses", help="Add validation, stability and comparison to the report."),
    ] = False,
    fields: Annotated[
        Names,
        _method(
            "--set",
            metavar="FIELD=VALUE",
            help="Any other field of a job, as in validation.model=svm. Repeatable.",
        ),
    ] = None,
    top: Annotated[
        int | None,
        _output(min=1, help=f"Print only the best. Default: {FEATURES_SHOWN}; all as JSON or CSV."),
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, _output("--csv", help="Print the ranking as CSV.")] = False,
    report: Report = None,
    table: Annotated[
        Path | None,
        _output(metavar="FILE", help="Save the selected columns, as CSV or as .parquet."),
    ] = None,
    read: Read = None,
    transpose: Annotated[
        bool, _files("--transpose", help="The features run down the rows.")
    ] = False,
    labels: Annotated[
        Path | None,
        _files(metavar="FILE", help="A second table to join, with labels or covariates."),
    ] = None,
    on: Annotated[
        str | None,
        _files(
            metavar="COLUMN", help="The key of the join. Default: IID, or the first shared column."
        ),
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the upload on the service.")] = False,
    url: ServiceUrl = LOCAL_URL,
    key: Key = None,
    timeout: Timeout = None,
) -> None:
    """Rank the columns of a table by how much they matter. Ctrl-C cancels the job."""
    from relief_service.cli import remote, tables, terminal, views

    if as_json and as_csv:
        raise typer.BadParameter("Give --json or --csv, not both.")
    if target is None and file.suffix.lower() not in (".bed", ".raw", ".zip"):
        raise typer.BadParameter("Name the column to explain.", param_hint="--target")
    if on and not labels:
        raise typer.BadParameter("It is the key of --labels, so give that too.", param_hint="--on")
    for source in (file, labels):
        check_outputs(source, report, table)
    rule, _, value = (select or "").partition("=")
    named = {
        "target": "PHENOTYPE" if target is None else target,
        "features": feature,
        "exclude": exclude,
        "categorical": categorical,
        "group": group,
        "time": time,
        "covariates": covariate,
        "independent_rows": independent_rows,
        "pairs": _value(pair_scan) if pair_scan else None,
        "task": task,
        "rank_by": rank_by,
        "algorithm.name": algorithm,
        "algorithm.n_neighbors": neighbors,
        "algorithm.sample": _value(sample) if sample else None,
        "selection.rule": rule or None,
        "selection.value": _value(value) if value else None,
        "selection.max_correlation": max_correlation,
        "significance": significance,
        **dict.fromkeys(["validation", "stability", "comparison"], analyses),
    }
    body = _nested(named | {field: _value(text) for field, text in pairs("--set", fields)})
    reading = pairs("--read", read) + [("transpose", "true")] * transpose
    query = {"format": "csv" if as_csv else "json"} | ({"top": str(top)} if top else {})

    with terminal.failing_with(1):
        with (
            remote.connect(url, key) as service,
            tables.uploaded(service, file, reading, labels, on, keep) as dataset,
        ):
            ended = service.run("job", "/v1/jobs", body | {"dataset_id": dataset}, timeout)
            job = f"/v1/jobs/{ended['id']}"
            weights = service.send(
                "GET", f"{job}/weights", params=query if as_json or as_csv else {}
            )
            if report:
                service.save(f"{job}/report", report)
            if table:
                parquet = table.suffix.lower() == ".parquet"
                service.save(f"{job}/table", table, format="parquet" if parquet else "csv")
        if as_json or as_csv:
            terminal.show_document(weights.content)
        else:
            terminal.show(*views.ranking_view(weights.json(), top or FEATURES_SHOWN))


def _value(text: str) -> Any:
    """JSON where it is JSON, and otherwise the text itself."""
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def _nested(fields: dict[str, Any]) -> dict[str, Any]:
    """Turns `{"a.b": 1}` into `{"a": {"b": 1}}`, and leaves out what is None."""
    body: dict[str, Any] = {}
    for path, value in fields.items():
        if value is None:
            continue
        *parents, name = path.split(".")
        place = body
        for parent in parents:
            if not isinstance(place.get(parent), dict):
                place[parent] = {}
            place = place[parent]
        place[name] = value
    return body
