"""docs/deployment.md and the Compose file, against the code."""

import re
from pathlib import Path

from relief_worker.settings import Settings
from relief_worker.store.database import FORMAT_VERSION

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "deployment.md").read_text("utf-8")


def test_the_page_lists_exactly_the_settings():
    listed = re.findall(r"^\| `RELIEF_(\w+)` \|", PAGE, re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


def test_the_page_lists_exactly_the_metrics(client):
    served = re.findall(r"^# TYPE (relief_\w+)", client.get("/metrics").text, re.MULTILINE)
    own = {name for name in served if not name.endswith("_created")}
    of_monitors = (ROOT / "docs" / "monitoring.md").read_text("utf-8")
    listed = re.findall(r"`(relief_\w+)`", PAGE) + re.findall(r"`(relief_monitor_\w+)", of_monitors)
    assert set(listed) == own


def test_the_page_names_the_stored_format():
    assert f"The format is version {FORMAT_VERSION}." in PAGE


def test_compose_demands_a_key_and_publishes_only_the_api():
    compose = (ROOT / "docker-compose.yml").read_text("utf-8")
    assert re.findall(r"RELIEF_API_KEYS: (\S+)", compose) == ["${RELIEF_API_KEYS:?set"]
    assert compose.count("ports:") == 1
