"""openapi-generator needs Java and Go, so only scripts/test-generators runs these."""

from tests.clients.test_generated import HERE, run
from tests.support.calls import MACHINES
from tests.support.fixtures import KEYS

GENERATE = "uv tool run --quiet openapi-generator-cli==7.26.0 generate -i openapi.json -o ."


def test_python_client(service, closed_port, operation_ids, tmp_path):
    run(tmp_path, *GENERATE.split(), "-g", "python", "--package-name", "relief_client")
    python = "uv run --quiet --isolated --no-project --with-requirements requirements.txt"
    arguments = [service.url, KEYS["acme"], MACHINES, f"http://{closed_port}/hook"]
    run(tmp_path, *python.split(), HERE / "drive_openapi_generator.py", *arguments)


def test_go_client_compiles(operation_ids, tmp_path):
    run(tmp_path, *GENERATE.split(), "-g", "go", "--package-name", "relief")
    run(tmp_path, "go", "build", ".")
