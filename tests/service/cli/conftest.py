import subprocess

import pytest

from relief_service.local.supervisor import relief_command
from tests.support.fixtures import KEYS
from tests.support.processes import environment


@pytest.fixture
def variables(service):
    return environment(url=service.url, api_key=KEYS["acme"])


@pytest.fixture
def relief(variables):
    """Runs the command to its end, against the shared service."""

    def run(*arguments, stdout=subprocess.PIPE, **more_variables):
        command = relief_command(*map(str, arguments))
        env = variables | more_variables
        return subprocess.run(
            command, env=env, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", timeout=100
        )

    return run
