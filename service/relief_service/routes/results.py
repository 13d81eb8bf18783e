"""What a finished job gives: weights, a selection, and the reduced table."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, Query, Response
from fastapi.responses import FileResponse
from pydantic import ValidationError

from relief_core.data.model import Model, for_example
from relief_core.job.result import Ranking
from relief_core.selection.rules import Rule, Selection
from relief_service.http.dependencies import Caller, Scratch
from relief_service.http.offload import answer
from relief_service.http.problems import as_input_error, documented
from relief_service.routes import resource, stored_json
from relief_service.routes.datasets import EXAMPLE_ID
from relief_service.routes.jobs import JobId
from relief_worker.datasets import lifecycle as datasets
from relief_worker.datasets.models import Id
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs import results

router = resource("/jobs/{id}", "results")
router.responses |= documented(404, 409)

MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


class Selected(Model):
    """The features that a rule keeps."""

    model_config = for_example({"selected": ["vibration", "heat"]})

    selected: list[str]
    """Best first. Empty when nothing stands out."""


def _described(field: str) -> str | None:
    return Selection.model_fields[field].description


async def _selection(
    rule: Annotated[Rule | None, Query(description=_described("rule"), examples=["top_k"])] = None,
    value: Annotated[float | None, Query(description=_described("value"), examples=[10])] = None,
    max_correlation: Annotated[
        float | None, Query(gt=0, lt=1, description=_described("max_correlation"), examples=[0.9])
    ] = None,
) -> Selection:
    try:
        return Selection(rule=rule, value=value, max_correlation=max_correlation)
    except ValidationError as error:
        raise as_input_error(error) from None


def _result(call: Caller, id: JobId) -> bytes:
    return jobs.result(call.backend, call.tenant, id)


Chosen = Annotated[Selection, Depends(_selection)]
Result = Annotated[bytes, Depends(_result)]


def _scored_table(call: Caller, id: JobId, selection: Chosen) -> Path | None:
    """Only `max_correlation` needs it, and it may have been deleted."""
    return jobs.table_path(call.backend, call.tenant, id) if selection.max_correlation else None


def _source_table(
    call: Caller,
    id: JobId,
    dataset_id: Annotated[
        Id | None,
        Query(
            description="Another dataset with the same columns. By default the job's.",
            examples=[EXAMPLE_ID],
        ),
    ] = None,
) -> Path:
    if dataset_id is None:
        return jobs.table_path(call.backend, call.tenant, id)
    datasets.check_owner(call.backend, call.tenant, dataset_id)
    return call.backend.files.path(datasets.table_file(dataset_id))


ScoredTable = Annotated[Path | None, Depends(_scored_table)]


@router.get(
    "/weights",
    response_model=Ranking,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
async def get_weights(
    call: Caller,
    result: Result,
    selection: Chosen,
    scored: ScoredTable,
    top: Annotated[
        int | None, Query(ge=1, description="Only the best so many features.", examples=[10])
    ] = None,
    format: Annotated[
        Literal["json", "csv"], Query(description="`csv` holds only the features.")
    ] = "json",
) -> Response:
    """Get the features, best first, with their weights, significance and selection.

    A `rule` changes what is marked as selected.
    """
    if top is not None or format != "json" or selection != Selection():
        size = None if scored else len(result)
        result = await answer(
            call.request, size, results.weights, result, selection, scored, top, format
        )
    if format == "json":
        return stored_json(result)
    download = {"Content-Disposition": 'attachment; filename="weights.csv"'}
    return Response(result, headers=download, media_type=MEDIA_TYPES[format])


@router.get("/selection")
async def get_selection(
    call: Caller, result: Result, selection: Chosen, scored: ScoredTable
) -> Selected:
    """Select by another rule, without scoring again. With no parameters, the job's selection."""
    size = None if scored else len(result)
    names = await answer(call.request, size, results.selected, result, selection, scored)
    return Selected(selected=names)


@router.get(
    "/table",
    response_class=FileResponse,
    responses={
        200: {
            "description": "The table.",
            # A generated client has one type for both, and Parquet is no text.
            "content": {
                media_type: {"schema": {"type": "string", "format": "binary"}}
                for media_type in MEDIA_TYPES.values()
            },
        },
        **documented(507),
    },
)
async def get_table(
    call: Caller,
    result: Result,
    selection: Chosen,
    scored: ScoredTable,
    source: Annotated[Path, Depends(_source_table)],
    scratch: Scratch,
    weighted: Annotated[
        bool,
        Query(
            description="Multiply numeric features by their weights, rescaled to 0.5..1.5. "
            "All features are then kept, unless a rule is given."
        ),
    ] = False,
    format: Annotated[Literal["csv", "parquet"], Query(description="The file's format.")] = "csv",
) -> Response:
    """Download a table reduced to the selected features and the target."""
    file = scratch / f"table.{format}"
    await answer(
        call.request,
        None,
        results.export,
        result,
        selection,
        scored,
        source,
        weighted,
        format,
        file,
    )
    return FileResponse(file, media_type=MEDIA_TYPES[format], filename=file.name)
