"""The pages that people read."""

from fastapi import FastAPI


def add_to(app: FastAPI) -> None:
    """Adds the pages' routes and files."""
