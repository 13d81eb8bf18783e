"""Makes each example on /docs work as it stands, or say which id to paste."""

import json
from typing import Any

SAMPLE_JOB = {
    "target": "fault",
    "data": {
        "columns": ["heat", "shift", "fault"],
        "rows": [[61 + 3 * row, "ab"[row % 2], "yes" if row > 5 else "no"] for row in range(12)],
    },
}
_WHERE_IDS_COME_FROM = {
    "dataset": "POST /v1/datasets",
    "job": "POST /v1/jobs",
    "monitor": "POST /v1/monitors",
    "check": "POST /v1/monitors/{id}/checks",
    "backfill": "POST /v1/monitors/{id}/backfill",
    "alert": "GET /v1/alerts",
    "delivery": "GET /v1/webhooks/deliveries",
}
_PASTE = "For `dataset_id`, paste the `id` that POST /v1/datasets gave for"
_PASTE_SAMPLE = f"{_PASTE} your table. The example fits `examples/machines.csv`."
_PASTE_OTHERWISE = {
    "join_datasets": "For `left` and `right`, paste two `id`s that POST /v1/datasets gave, and "
    "for `on`, a column that both have.",
    "create_labels": f"{_PASTE} a table of labels. The monitor must have a `row_id`.",
}


def add_guidance(document: dict[str, Any]) -> None:
    schemas = document["components"]["schemas"]
    for operation in (each for path in document["paths"].values() for each in path.values()):
        for parameter in operation.get("parameters", ()):
            if parameter["in"] == "path":
                source = _WHERE_IDS_COME_FROM[parameter["schema"]["examples"][0].split("_")[0]]
                parameter["description"] += f" Paste an `id` that {source} gave."
        body = operation.get("requestBody", {})
        if content := body.get("content", {}).get("application/json"):
            example = schemas[content["schema"]["$ref"].rpartition("/")[2]]["examples"][0]
            if operation["operationId"] == "create_job":
                content["examples"] = {
                    "inline": {"summary": "Rows in the request", "value": SAMPLE_JOB},
                    "dataset": {
                        "summary": "A dataset",
                        "description": _PASTE_SAMPLE,
                        "value": example,
                    },
                }
            elif "dataset_" in json.dumps(example):
                body["description"] = _PASTE_OTHERWISE.get(operation["operationId"], _PASTE_SAMPLE)
