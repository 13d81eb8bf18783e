"""History: find, reopen and delete jobs and tables."""

from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

from fastapi import APIRouter, Response

from relief_service.http.dependencies import Caller, PageToken
from relief_service.http.unreached import unreached_data
from relief_service.pages.browsing import PAGE_ITEMS, matches
from relief_service.pages.datasets import DatasetHead, file_name
from relief_service.pages.rendering import html_response, render
from relief_worker.datasets import lifecycle as datasets
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import Job

Item = TypeVar("Item")

# A search that has found too little by then offers to go on.
MOST_PAGES_SEARCHED = 200

router = APIRouter(prefix="/history")


def _gather(
    read: Callable[[str | None], tuple[list[Item], str | None]], after: str | None
) -> tuple[list[Item], str | None]:
    """Reads on until about a page of items is found, and says where it stopped."""
    found: list[Item] = []
    for _ in range(MOST_PAGES_SEARCHED):
        items, after = read(after)
        found += items
        if after is None or len(found) >= PAGE_ITEMS:
            break
    return found, after


@router.get("")
def view_jobs(call: Caller, search: str = "", after: PageToken = None) -> Response:
    name_of = cache(partial(file_name, call))

    def read(token: str | None) -> tuple[list[tuple[Job, str | None]], str | None]:
        works, token = call.backend.work.page(jobs.listing(call.tenant), PAGE_ITEMS, token)
        named = [(job, name_of(job.dataset_id)) for job in map(Job.of, works)]
        return [(j, file) for j, file in named if matches(search, j.target, file, j.id)], token

    return _listing(call, "jobs", search, after, *_gather(read, after))


@router.get("/tables")
def view_tables(call: Caller, search: str = "", after: PageToken = None) -> Response:
    def read(token: str | None) -> tuple[list[DatasetHead], str | None]:
        described, token = datasets.page(call.backend, call.tenant, PAGE_ITEMS, token)
        heads = map(DatasetHead.of, described)
        return [head for head in heads if matches(search, head.name, head.id)], token

    return _listing(call, "tables", search, after, *_gather(read, after))


def _listing(
    call: Caller, kind: str, search: str, after: str | None, items: list[Item], older: str | None
) -> Response:
    unreached = None if items else unreached_data(call.backend)
    listing = {"kind": kind, "search": search, "after": after, "items": items, "older": older}
    return html_response(render("views/history.html", **listing, unreached=unreached))
