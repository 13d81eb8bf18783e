"""Upload, join, list and delete tables."""

import json
from typing import Annotated

from anyio import to_thread
from fastapi import Path, Response

from relief_service.http.dependencies import PAGE_SIZE, Caller, PageSize, PageToken, Scratch
from relief_service.http.offload import in_process, while_wanted
from relief_service.http.problems import documented
from relief_service.http.uploads import form_schema, received
from relief_service.routes import Page, resource, stored_json
from relief_worker.datasets import lifecycle as datasets
from relief_worker.datasets.models import Dataset, JoinRequest
from relief_worker.store.database import new_id

router = resource("/datasets", "datasets")
EXAMPLE_ID = "dataset_0665f1c2a9b3d47c1e0a52b9f3"
DatasetId = Annotated[str, Path(description="The dataset's id.", examples=[EXAMPLE_ID])]


class DatasetPage(Page[Dataset]):
    """A page of datasets."""


@router.post(
    "",
    status_code=201,
    response_model=Dataset,
    responses=documented(400, 413, 415, 507),
    openapi_extra={"requestBody": form_schema()},
)
async def create_dataset(call: Caller, scratch: Scratch) -> Response:
    """Upload a table. The other fields override how it is read, and are rarely needed."""
    backend, id = call.backend, new_id("dataset")
    async with received(call, scratch) as upload:
        converting = in_process(
            datasets.convert, id, upload.path, upload.name, upload.options, backend.settings
        )
        dataset, notes = await while_wanted(call.request, converting)
    await to_thread.run_sync(datasets.add, backend, call.tenant, id, upload.path, dataset, notes)
    return stored_json(dataset, 201, {"Location": f"/v1/datasets/{id}"})


@router.post(
    "/join", status_code=201, response_model=Dataset, responses=documented(404, 409, 413, 415, 507)
)
async def join_datasets(call: Caller, scratch: Scratch, body: JoinRequest) -> Response:
    """Make a dataset of the rows that have the same key in two others. Notes tell of the rest."""
    backend, id, path = call.backend, new_id("dataset"), scratch / "joined"
    left = await to_thread.run_sync(datasets.opened, backend, call.tenant, body.left)
    right = await to_thread.run_sync(datasets.opened, backend, call.tenant, body.right)
    backend.files.check_room(left.path.stat().st_size + right.path.stat().st_size)
    joining = in_process(datasets.join, id, left, right, body, path, backend.settings)
    dataset, notes = await while_wanted(call.request, joining)
    await to_thread.run_sync(datasets.add, backend, call.tenant, id, path, dataset, notes)
    return stored_json(dataset, 201, {"Location": f"/v1/datasets/{id}"})


@router.get("", response_model=DatasetPage)
def list_datasets(
    call: Caller, limit: PageSize = PAGE_SIZE, page_token: PageToken = None
) -> Response:
    """List datasets, newest first."""
    items, token = datasets.page(call.backend, call.tenant, limit, page_token)
    return stored_json(
        b'{"items":[%b],"next_page_token":%b}' % (b",".join(items), json.dumps(token).encode())
    )


@router.get("/{id}", response_model=Dataset, responses=documented(404))
def get_dataset(call: Caller, id: DatasetId) -> Response:
    """Get a dataset's columns, and how it was read."""
    return stored_json(datasets.describe(call.backend, call.tenant, id))


@router.delete("/{id}", status_code=204, responses=documented(404, 409))
def delete_dataset(call: Caller, id: DatasetId) -> None:
    """Delete a dataset that no unfinished job or monitor needs. Finished results stay."""
    datasets.delete(call.backend, call.tenant, id)
