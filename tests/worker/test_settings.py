import pytest

from relief_worker.errors import SetupError
from relief_worker.settings import load_settings


def test_keys_name_their_tenants(monkeypatch):
    monkeypatch.setenv("RELIEF_API_KEYS", "acme:one, acme:two:2,globex:three")
    assert load_settings().tenants_by_key == {"one": "acme", "two:2": "acme", "three": "globex"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RELIEF_API_KEYS", "hunter2"),
        ("RELIEF_API_KEYS", "a:hunter2,b:hunter2"),
        ("RELIEF_REDIS_URL", "http://:hunter2@localhost"),
        ("RELIEF_STORAGE_URL", "/hunter2"),
        ("RELIEF_MAX_UPLOAD_BYTES", "hunter2"),
    ],
)
def test_a_bad_setting_is_named_but_not_quoted(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=name) as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_the_link_that_kubernetes_sets_is_not_a_port(monkeypatch):
    monkeypatch.setenv("RELIEF_PORT", "tcp://127.0.0.1:80")
    assert load_settings().port == 8000
