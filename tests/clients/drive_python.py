"""Uses the service through the generated client alone. Arguments: URL, key, machines.csv."""

import sys
from pathlib import Path

from relief_client import AuthenticatedClient, models
from relief_client.api.datasets import create_dataset, join_datasets
from relief_client.api.jobs import create_job, list_jobs
from relief_client.api.monitors import create_batch, create_check, create_monitor
from relief_client.api.results import get_weights
from relief_client.types import File

url, key, table = sys.argv[1:]
client = AuthenticatedClient(url, token=key, httpx_args={"trust_env": False})


def expect(kind, answer):
    assert isinstance(answer, kind), answer
    return answer


with Path(table).open("rb") as file:
    upload = models.CreateDatasetUpload(file=File(file, "machines.csv"), header_row=1)
    dataset = expect(models.Dataset, create_dataset.sync(client=client, body=upload))
assert dataset.rows == 600
both = models.JoinRequest(left=dataset.id, right=dataset.id, on="serial")
assert expect(models.Dataset, join_datasets.sync(client=client, body=both)).rows == 600

algorithm = models.TuRF(name="turf", base=models.ReliefF(name="relieff", n_neighbors=7), keep=5)
request = models.JobRequest(dataset_id=dataset.id, target="fault", algorithm=algorithm)
job = expect(models.Job, create_job.sync(client=client, body=request, wait=60))
assert job.status == "succeeded", job
assert expect(models.JobPage, list_jobs.sync(client=client)).items[0].id == job.id

ranking = expect(models.Ranking, get_weights.sync(job.id, client=client))
assert {feature.name for feature in ranking.features[:3]} == {"load", "speed", "vibration"}
assert expect(models.TuRF, ranking.algorithm).base.n_neighbors == 7

baseline = models.JobRequest(dataset_id=dataset.id, target="fault")
watched = models.MonitorRequest(name="python", baseline=baseline)
monitor = expect(models.Monitor, create_monitor.sync(client=client, body=watched))
batch = models.BatchRequest(dataset_id=dataset.id)
expect(models.Batch, create_batch.sync(monitor.id, client=client, body=batch))
check = expect(models.Check, create_check.sync(monitor.id, client=client, wait=60))
assert check.verdict == "stable", check

misspelt = models.JobRequest(dataset_id=dataset.id, target="falt")
problem = expect(models.Problem, create_job.sync(client=client, body=misspelt))
assert problem.status == 422
assert "Did you mean 'fault'?" in problem.detail
