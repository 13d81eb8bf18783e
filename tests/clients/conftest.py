import json

import pytest

from tests.support.calls import answered


@pytest.fixture
def operation_ids(client, tmp_path):
    """Also saves the served document as `openapi.json`."""
    document = answered(client.get("/openapi.json"))
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    return {one["operationId"] for path in document["paths"].values() for one in path.values()}
