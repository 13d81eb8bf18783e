"""The pages that people read: the two reports, and `/`."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from relief_service.pages import home, reports
from relief_service.pages.rendering import STATIC


def add_to(app: FastAPI) -> None:
    """Adds the pages' routes and files."""
    app.include_router(reports.router)
    app.include_router(home.router)
    app.mount("/static/pages", StaticFiles(directory=STATIC), "static")
