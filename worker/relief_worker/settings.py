"""Every setting. Each is read from the variable `RELIEF_<NAME>` and checked at start."""

import re
from functools import cached_property
from pathlib import Path
from typing import Literal

import httpx
from platformdirs import user_data_path
from pydantic import Field, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from relief_core.reading.limits import TableLimits
from relief_worker import machine
from relief_worker.errors import SetupError


class Settings(BaseSettings, TableLimits):
    model_config = SettingsConfigDict(
        env_prefix="RELIEF_",
        env_ignore_empty=True,
        strict=False,
        frozen=True,
        use_attribute_docstrings=True,
    )

    host: str = "127.0.0.1"
    """The address that the API listens on. Any but loopback needs `api_keys`."""
    port: int = Field(8000, ge=0, le=65535)
    """The port that the API listens on. With 0, `relief serve` picks a free one."""
    root_path: str = Field("", pattern=r"^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$")
    """The path under which a proxy serves the API, such as `/relief`."""
    api_keys: SecretStr = SecretStr("")
    """`tenant:key` pairs, separated by commas. A tenant may have several keys."""
    data_dir: Path = user_data_path("relief")
    """Holds temporary files, and whatever `redis_url` and `storage_url` do not put elsewhere."""
    redis_url: SecretStr | None = None
    """A `redis://`, `rediss://` or `unix://` URL. Without it, `relief serve` runs its own."""
    storage_url: str | None = Field(None, pattern=r"^(file:///|s3://).+")
    """Where tables and large results are kept: `file:///path` or `s3://bucket/prefix`."""
    cache_bytes: PositiveInt = 10 * 2**30
    """How much of `s3://` storage each host keeps a copy of."""
    min_free_bytes: int = Field(64 * 2**20, ge=0)
    """New files are refused below this much free disk, which leaves Redis room for its log."""
    max_stored_bytes: PositiveInt | None = None
    """The most that one tenant may store. By default, tenants share a storage folder equally."""

    max_upload_bytes: PositiveInt = 2 * 2**30
    """The largest upload."""
    max_body_bytes: PositiveInt = 32 * 2**20
    """The largest JSON body, inline data included."""
    max_job_seconds: float = Field(86_400, gt=0)
    """The most work that one job may be estimated at, in seconds of one core."""
    max_job_bytes: PositiveInt = int(machine.memory_bytes() * 0.8)
    """The most memory that one job may be estimated at. By default, 80% of what is allowed."""
    max_queued: PositiveInt = 5_000
    """The most unfinished work that one tenant may have."""
    result_ttl_seconds: float = Field(30 * 86_400, gt=0)
    """How long finished work and its result are kept."""

    threads: PositiveInt = machine.cores()
    """The threads that one job computes on. By default, one for each core."""
    long_slots: PositiveInt = 2
    """How many long jobs one worker runs at a time."""
    short_slots: PositiveInt = 2
    """How many short jobs one worker runs at a time, beside the long ones."""
    short_seconds: float = Field(1, ge=0)
    """Work estimated at less than this, in seconds of one core, is short."""
    lease_seconds: float = Field(15, ge=1)
    """How long a worker may be silent before its work goes to another."""
    max_attempts: PositiveInt = 4
    """How often work may lose its worker before it fails."""

    outbound_hosts: str = ""
    """The `host` or `host:port` entries, separated by commas, that webhooks and sources may reach.
    A bare host allows all of its ports."""
    source_seconds: float = Field(120, gt=0)
    """How long fetching a monitor's source may take. Its size limit is `max_upload_bytes`."""
    webhook_seconds: float = Field(15, gt=0)
    """How long a webhook's receiver may take to answer."""
    webhook_attempts: int = Field(20, ge=1, le=100)
    """How often a webhook is attempted. The pause doubles from 1 second up to 6 hours."""
    max_monitors: PositiveInt = 10_000
    """The most monitors that one tenant may have."""
    max_batches: PositiveInt = 10_000
    """The most batches that may wait for one monitor's next check."""
    max_history: PositiveInt = 1_000
    """How many checks, and how many closed alerts, a monitor keeps."""
    history_seconds: float = Field(400 * 86_400, gt=0)
    """How long a finished check is kept."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least important events that are logged."""

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_link(cls, port: object) -> object:
        """Kubernetes sets RELIEF_PORT=tcp://ADDRESS:PORT in every pod beside a service `relief`."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("root_path")
    @classmethod
    def _without_last_slash(cls, path: str) -> str:
        return path.removesuffix("/")

    @field_validator("redis_url")
    @classmethod
    def _known_scheme(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("it must start with redis://, rediss:// or unix://")
        return url

    @field_validator("api_keys")
    @classmethod
    def _well_formed(cls, keys: SecretStr) -> SecretStr:
        _tenants_by_key(keys)
        return keys

    @field_validator("outbound_hosts")
    @classmethod
    def _only_hosts(cls, entries: str) -> str:
        _hosts_and_ports(entries)
        return entries

    @cached_property
    def outbound(self) -> set[tuple[bytes, int | None]]:
        """Hosts as they are looked up, so both spellings of an international name match."""
        return _hosts_and_ports(self.outbound_hosts)

    @cached_property
    def tenants_by_key(self) -> dict[str, str]:
        return _tenants_by_key(self.api_keys)

    @property
    def redis_address(self) -> str:
        if self.redis_url is None:
            raise SetupError(
                "RELIEF_REDIS_URL is not set. Point it at the Redis that all roles share, "
                "or use `relief serve`, which runs its own."
            )
        return self.redis_url.get_secret_value()


def _tenants_by_key(keys: SecretStr) -> dict[str, str]:
    tenants: dict[str, str] = {}
    entries = keys.get_secret_value().split(",") if keys else []
    for number, entry in enumerate(entries, 1):
        pair = re.fullmatch(r"([\w.-]+):([!-~]+)", entry.strip(), re.ASCII)
        if pair is None:
            raise ValueError(f"entry {number} is not of the form tenant:key")
        if tenants.setdefault(pair[2], pair[1]) != pair[1]:
            raise ValueError(f"entry {number} has the key of another tenant")
    return tenants


def _hosts_and_ports(entries: str) -> set[tuple[bytes, int | None]]:
    allowed = set()
    for number, entry in enumerate(entries.lower().replace(",", " ").split(), 1):
        found = re.fullmatch(r"(\[[0-9a-f:.]+\]|[^:/*@?#\\\[\]]+)(?::([0-9]{1,5}))?", entry)
        if found is None:
            raise ValueError(
                f"entry {number} is not of the form host or host:port, with no scheme, path or "
                "wildcard"
            )
        try:
            host = httpx.URL(f"http://{found[1]}").raw_host
        except httpx.InvalidURL:
            raise ValueError(f"entry {number} is not a valid host name") from None
        allowed.add((host, int(found[2]) if found[2] else None))
    return allowed


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        # Pydantic's own text would quote the value, which may be a secret.
        faults = [
            f"RELIEF_{str(fault['loc'][0]).upper()}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        ]
        raise SetupError(" ".join(faults)) from None
