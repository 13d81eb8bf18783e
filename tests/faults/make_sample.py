"""Writes the sample of a new format, from a real service. It never replaces one.

python -m tests.faults.make_sample
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from redis import Redis

from relief_worker.store import keys
from relief_worker.store.database import FORMAT_VERSION
from tests.support.belongings import make_belongings, readings
from tests.support.calls import answered
from tests.support.processes import Service, eventually, unanswered_address

CENTURY = 100 * 365 * 86_400
# These describe the running installation, not what it stores.
PASSING = (keys.PRESENT, keys.METRICS, keys.CELERY)


def sample_folder(version):
    return Path(__file__).parent / ("sample" if int(version) == 1 else f"sample_{version}")


def commands(redis):
    """The commands that write every key again. Unlike a dump, any Redis can read them."""
    for key in sorted(key for key in redis.scan_iter() if not key.startswith(PASSING)):
        match redis.type(key):
            case "string":
                yield ["SET", key, redis.get(key)]
            case "hash":
                yield from (["HSET", key, *pair] for pair in sorted(redis.hgetall(key).items()))
            case "set":
                yield ["SADD", key, *sorted(redis.smembers(key))]
            case "list":
                yield ["RPUSH", key, *redis.lrange(key, 0, -1)]
            case "zset":
                members = redis.zrange(key, 0, -1, withscores=True)
                yield from (["ZADD", key, score, member] for member, score in members)


def fill(client, webhook_url):
    """What the API then answers, by path."""
    ids = make_belongings(client, webhook_url)
    job, monitor = f"/v1/jobs/{ids['jobs']}", f"/v1/monitors/{ids['monitors']}"
    answered(client.post(f"{monitor}/batches", json={"data": readings("heat", 20)}), 201)
    eventually(lambda: '"pending"' not in client.get("/v1/webhooks/deliveries").text)
    eventually(lambda: all(one["finished_at"] for one in client.get("/v1/jobs").json()["items"]))
    paths = ["/v1/datasets", job, f"{job}/weights", monitor, f"{monitor}/checks", "/v1/alerts"]
    return {path: answered(client.get(path)) for path in [*paths, "/v1/webhooks/deliveries"]}


def main():
    lasting = {"result_ttl_seconds": CENTURY, "history_seconds": CENTURY, "webhook_attempts": 1}
    with (
        TemporaryDirectory() as folder,
        unanswered_address() as address,
        Service(Path(folder), outbound_hosts=address, **lasting) as service,
        service.client() as client,
        Redis(unix_socket_path=f"{service.data_dir}/redis/socket", decode_responses=True) as redis,
    ):
        answers = fill(client, f"http://{address}/hook")
        redis.delete(keys.SECRET + "default")  # no secret belongs in a repository
        eventually(lambda: not redis.exists(keys.GARBAGE, keys.UNSETTLED))
        (sample := sample_folder(FORMAT_VERSION)).mkdir()
        shutil.copytree(service.data_dir / "files", sample / "files")
        lines = [json.dumps(command) + "\n" for command in commands(redis)]
        (sample / "redis.jsonl").write_text("".join(lines))
        (sample / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    main()
