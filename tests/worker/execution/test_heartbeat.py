import subprocess
import sys

import pytest

UNWANTED = """
import time
from relief_worker.execution.heartbeat import Heartbeat, Stopped
try:
    with Heartbeat(lambda: False) as heartbeat:
        while True:
            time.sleep(0.01)
            {step}
except Stopped:
    time.sleep(1.5)
"""


@pytest.mark.parametrize(("step", "code"), [("heartbeat.check()", 0), ("pass", 1)])
def test_only_a_process_that_ignores_a_lost_lease_is_ended(step, code):
    command = [sys.executable, "-c", UNWANTED.format(step=step)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (code, "")
