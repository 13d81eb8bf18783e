"""The pages that people read: the application at `/`, and the two reports."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from relief_service.pages import reports, shell
from relief_service.pages.rendering import STATIC
from relief_service.pages.views import history, monitors, score


def add_to(app: FastAPI) -> None:
    """Adds the pages' routes and files."""
    app.include_router(reports.router)
    app.include_router(shell.router, include_in_schema=False)
    for place in (score, history, monitors):
        app.include_router(place.router, prefix="/views", include_in_schema=False)
    app.mount("/static/pages", StaticFiles(directory=STATIC), "static")
