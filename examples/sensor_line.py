"""Six weeks of a simulated sensor line, watched by a monitor.

Start the service with `scripts/serve`, then run `.venv/bin/python examples/sensor_line.py`.
It reads RELIEF_URL and RELIEF_API_KEY, if they are set.

A part is faulty when the line's speed does not suit its heat. After a change of material, pressure
takes the place of heat. No column's own distribution moves, and faults are as common as before.
"""

import os

import httpx
import numpy as np

SENSORS = {"speed": (120, 15), "heat": (210, 8), "pressure": (6, 0.5), "humidity": (45, 6)}
random = np.random.default_rng(3)


def week_of_parts(partner="heat", humidity_offset=0, stuck=False):
    readings = {name: random.normal(*spread, 500).round(2) for name, spread in SENSORS.items()}
    high = {name: readings[name] > mean for name, (mean, _) in SENSORS.items()}
    mislabelled = random.random(500) < 0.05
    readings["fault"] = (high["speed"] != high[partner]) != mislabelled
    readings["humidity"] = np.full(500, 45.0) if stuck else readings["humidity"] + humidity_offset
    rows = list(zip(*(column.tolist() for column in readings.values()), strict=True))
    return {"data": {"columns": list(readings), "rows": rows}}


def call(method, path, body=None):
    response = service.request(method, path, json=body)
    if response.is_error:
        raise SystemExit(response.json()["detail"])
    return response.json() if response.content else None


def tell(story, parts):
    call("POST", f"{monitor}/batches", parts)
    check = call("POST", f"{monitor}/checks?wait=120")
    print(f"\n{story}\n  verdict: {check['verdict'] or check['error'] or check['status']}")
    for finding in check["findings"]:
        print(f"  {finding['feature'] or 'model'} {finding['kind']}: {finding['message']}")
    for shift in check["shifts"]:
        print(f"  {shift['name']} has moved")
    for alert in call("GET", f"/v1/alerts?status=open&monitor_id={check['monitor_id']}")["items"]:
        age = "new" if alert["check_id"] == check["id"] else "still open"
        print(f"  alert ({age}): {alert['message']}")


key = os.environ.get("RELIEF_API_KEY")
with httpx.Client(
    base_url=os.environ.get("RELIEF_URL", "http://127.0.0.1:8000"),
    headers={"Authorization": f"Bearer {key}"} if key else {},
    timeout=150,
) as service:
    baseline = {**week_of_parts(), "target": "fault"}
    made = call("POST", "/v1/monitors", {"name": "sensor-line", "baseline": baseline})
    monitor = f"/v1/monitors/{made['id']}"

    tell("Week 1: nothing has changed.", week_of_parts())
    tell("Week 2: damp weather, which does the parts no harm.", week_of_parts(humidity_offset=12))
    tell("Week 3: a new material reacts to pressure, not heat.", week_of_parts("pressure"))
    tell("Week 4: the same again, so no second alert.", week_of_parts("pressure"))
    tell("Week 5: the humidity sensor sticks.", week_of_parts("pressure", stuck=True))
    call("POST", f"{monitor}/baseline", week_of_parts("pressure"))
    tell(
        "Week 6: the sensor is mended, and the new material is the baseline.",
        week_of_parts("pressure"),
    )

    print(f"\nThe report is at {service.base_url.join(monitor)}/report")
