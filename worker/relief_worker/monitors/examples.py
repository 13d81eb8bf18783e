"""The examples that OpenAPI shows for the models."""

from typing import Any

DATASET_ID = "dataset_0665f1c2a9b3d47c1e0a52b9f3"
_MONITOR_ID = "monitor_0665f1c31d20a85be7704c19d6"
_CHECK_ID = "check_06667a90c4e1f20b6d38a5e471"
_MADE, _CHECKED = "2027-01-04T09:30:05Z", "2027-01-10T22:00:00Z"
_FINDING = {
    "kind": "lost",
    "feature": "heat",
    "message": "'heat' matters less: its weight went from 0.03 to 0.001.",
}

_SKILL = {"baseline": 0.62, "window": 0.55, "model": "stand_in"}

MONITOR_REQUEST = {
    "name": "line-3",
    "baseline": {"dataset_id": DATASET_ID, "target": "fault"},
    "schedule": {"cron": "0 6 * * 1", "timezone": "Asia/Shanghai"},
}
BASELINE = {
    "job_id": "job_0665f1c2b07e11d94f3a60c8e2",
    "dataset_id": DATASET_ID,
    "target": "fault",
    "task": "classification",
    "rows": 600,
    "created_at": _MADE,
}
MONITOR = {
    **MONITOR_REQUEST,
    "id": _MONITOR_ID,
    "created_at": _MADE,
    "baseline": BASELINE,
    "next_run_at": "2027-01-17T22:00:00Z",
    "pending_rows": 0,
    "awaiting_labels": 0,
    "set_aside_rows": 0,
    "source_header_names": [],
    "skill": _SKILL,
    "verdict": "drift",
    "verdict_check_id": _CHECK_ID,
    "open_alerts": 1,
}
BATCH = {
    "id": "batch_0666402be91c7a3f05d2c86b14",
    "monitor_id": _MONITOR_ID,
    "rows": 200,
    "pending_rows": 500,
    "notes": [],
}
_ENDED = {
    "status": "succeeded",
    "progress": 1,
    "eta_seconds": None,
    "error": None,
    "created_at": _CHECKED,
    "started_at": _CHECKED,
    "finished_at": _CHECKED,
    "expires_at": "2028-02-14T22:00:00Z",
    "monitor_id": _MONITOR_ID,
}
CHECK = {
    "id": _CHECK_ID,
    **_ENDED,
    "trigger": "schedule",
    "verdict": "drift",
    "findings": [_FINDING],
    "features": [
        {
            "name": "heat",
            "baseline_weight": 0.03,
            "weight": 0.001,
            "change": -0.029,
            "p_value": 0.001,
        }
    ],
    "shifts": [],
    "rank_agreement": 0.62,
    "baseline_rows": 600,
    "window_rows": 500,
    "labelled_rows": 500,
    "unlabelled_rows": 0,
    "skill": _SKILL,
    "detectable_drop": 0.18,
    "notes": [],
}
PERIOD = {
    "check_id": _CHECK_ID,
    "from": "2026-12-07T00:00:00Z",
    "to": "2026-12-13T23:00:00Z",
    "verdict": "drift",
    "kinds": ["lost"],
    "skill": _SKILL,
}
EPISODE = {
    "message": "Drift has started in 'heat'.",
    "check_id": _CHECK_ID,
    "since": PERIOD["from"],
}
BACKFILL = {
    "id": "backfill_06667a90c1b7d3e05a48f2c917",
    **_ENDED,
    "dataset_id": DATASET_ID,
    "every": "week",
    "periods": [PERIOD],
    "drift_share": 1.0,
    "alerts": [EPISODE],
}
ALERT: dict[str, Any] = {
    "id": "alert_06667a90c9f3b8e2417d0c5a93",
    "monitor_id": _MONITOR_ID,
    "monitor_name": "line-3",
    "kind": "drift",
    "status": "open",
    "message": "Drift has started in 'heat'.",
    "features": ["heat"],
    "findings": [_FINDING],
    "check_id": _CHECK_ID,
    "opened_at": _CHECKED,
    "since": _CHECKED,
}
