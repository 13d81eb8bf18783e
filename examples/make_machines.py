"""Writes machines.csv: 600 synthetic machines, some of them faulty.

A machine fails when it vibrates strongly, or when its load and speed do not match. Neither load
nor speed says anything alone, so correlation misses both. The other columns are noise.
"""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 600
random = np.random.default_rng(1)
load = random.uniform(20, 100, ROWS)
speed = random.uniform(600, 3000, ROWS)
vibration = random.normal(4, 1, ROWS)
fault = ((load > 60) != (speed > 1800)) | (vibration > 4.7)

pl.DataFrame(
    {
        "serial": [f"M{number:04}" for number in range(ROWS)],
        "load": load.round(1),
        "speed": speed.round().astype(int),
        "vibration": vibration.round(2),
        "temperature": random.normal(65, 6, ROWS).round(1),
        "humidity": random.uniform(30, 70, ROWS).round(1),
        "age": random.uniform(0, 12, ROWS).round(1),
        "shift": random.choice(["day", "night"], ROWS),
        "fault": np.where(fault, "yes", "no"),
    }
).write_csv(Path(__file__).with_name("machines.csv"))
