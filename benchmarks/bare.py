"""The least that FastAPI, Celery and Redis can do around one scoring: the service's yardstick.

BARE_REDIS_URL=... BARE_TABLE=... python -m benchmarks.bare (worker | PORT)
"""

import os
import sys
from pathlib import Path

import uvicorn
from celery import Celery
from fastapi import FastAPI, Response

from relief_core.job.request import ScoreRequest
from relief_core.job.steps import score
from relief_core.runtime.run import Run
from relief_worker.settings import Settings
from relief_worker.store.tables import load_table

URL = os.environ["BARE_REDIS_URL"].replace("unix://", "redis+socket://")
TABLE = load_table(Path(os.environ["BARE_TABLE"]))

celery = Celery(broker=URL, backend=URL)
api = FastAPI()


@celery.task(name="rank")
def rank(target: str) -> str:
    return score(TABLE, ScoreRequest(target=target), Run()).model_dump_json()


@api.post("/rank")
def post_rank(body: dict[str, str]) -> Response:
    return Response(rank.delay(body["target"]).get(timeout=60), media_type="application/json")


if __name__ == "__main__":
    if sys.argv[1] == "worker":
        slots = Settings().short_slots
        celery.worker_main(["worker", f"--concurrency={slots}", "--without-mingle"])
    else:
        uvicorn.run(api, host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
