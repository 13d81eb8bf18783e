"""Deliveries, made by real dispatchers."""

from contextlib import contextmanager
from functools import partial
from threading import Event, Thread

import pytest
from pydantic import ValidationError
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from relief_core.errors import InputError
from relief_worker.execution.dispatcher import CALLS_PER_ENDPOINT, dispatch
from relief_worker.execution.outbound import check_allowed
from relief_worker.jobs import lifecycle as jobs
from relief_worker.jobs.models import JobRequest
from relief_worker.roles.beat import DELIVERIES
from relief_worker.settings import Settings
from relief_worker.store import keys
from relief_worker.webhooks import deliveries, signing
from relief_worker.webhooks.sending import pause_after
from tests.support.calls import TINY
from tests.support.processes import Role, eventually
from tests.worker.monitors.line import Site, drip, redirect_to


@pytest.fixture
def backend(make_backend, site):
    return make_backend(outbound_hosts=site.host, webhook_attempts=2)


@contextmanager
def dispatcher(backend):
    stop = Event()
    thread = Thread(target=dispatch, args=(backend, DELIVERIES, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def ended_job(backend, url):
    body = {"data": TINY, "target": "label", "webhook_url": url}
    request = JobRequest.model_validate(body, context=backend.settings)
    id = jobs.submit(backend, "acme", request).id
    backend.work.cancel(id)
    return id


def delivery_of(backend, job, status):
    (delivery,) = deliveries.page(backend, "acme", 10, None, job)[0]
    return delivery if delivery.status == status else None


def test_a_delivery_outlives_a_killed_beat(backend, site, redis_server, tmp_path):
    job = ended_job(backend, site.url("/hook", drip))
    settings = {"redis_url": redis_server.url, "outbound_hosts": site.host, "lease_seconds": 1}
    with Role(tmp_path, "beat", **settings) as beat:
        beat.wait_for(lambda: site.requests["/hook"])
    site.url("/hook", 204)
    with dispatcher(backend):
        delivery = eventually(partial(delivery_of, backend, job, "delivered"))
    (first, body), (second, same_body) = site.requests["/hook"]
    assert (first["webhook-id"], body) == (second["webhook-id"], same_body)
    assert (first["webhook-id"], delivery.type) == (delivery.id, "job.cancelled")


def test_attempts_back_off_across_dispatchers_and_end_and_can_start_over(backend, site):
    job = ended_job(backend, site.url("/hook", 500))
    with dispatcher(backend):
        eventually(lambda: delivery_of(backend, job, "pending").attempts)
    with dispatcher(backend), dispatcher(backend):
        failed = eventually(partial(delivery_of, backend, job, "failed"))
        first, second = failed.attempts
        assert (second.at - first.at).total_seconds() >= 1
        site.url("/hook", 200)
        deliveries.retry(backend, "acme", failed.id)
        delivered = eventually(partial(delivery_of, backend, job, "delivered"))
    assert [attempt.status_code for attempt in delivered.attempts] == [500, 500, 200]
    assert len(site.requests["/hook"]) == 3


def test_the_default_attempts_outlast_a_day():
    pauses = map(pause_after, range(1, Settings().webhook_attempts))
    assert 24 < sum(pause.total_seconds() for pause in pauses) / 3600 < 40


def test_a_slow_receiver_holds_up_only_its_own_deliveries(backend, site):
    slow = [ended_job(backend, site.url("/slow", drip)) for _ in range(CALLS_PER_ENDPOINT + 3)]
    with dispatcher(backend):
        eventually(lambda: len(site.requests["/slow"]) >= CALLS_PER_ENDPOINT)
        eventually(partial(delivery_of, backend, ended_job(backend, site.url("/ok")), "delivered"))
        assert len(site.requests["/slow"]) == CALLS_PER_ENDPOINT
        assert not any(delivery_of(backend, job, "pending").attempts for job in slow)


def test_redirects_are_not_followed_and_gone_ends_the_attempts(backend, site):
    with Site() as elsewhere, dispatcher(backend):
        moved = ended_job(backend, site.url("/moved", redirect_to(elsewhere.url("/hook"))))
        gone = ended_job(backend, site.url("/gone", 410))
        assert len(eventually(partial(delivery_of, backend, gone, "failed")).attempts) == 1
        attempt = eventually(partial(delivery_of, backend, moved, "failed")).attempts[0]
        assert "Redirects are not followed" in attempt.error
        assert not elsewhere.requests


def test_a_deleted_job_takes_its_delivery_along(backend, site, redis):
    backend.work.delete(ended_job(backend, site.url("/hook")))
    assert redis.keys("*deliver*") == []
    assert not redis.exists(keys.OUTBOX)


def test_after_a_rotation_both_secrets_verify_for_a_while(backend, redis):
    old, new = signing.secret(backend, "acme"), signing.rotate(backend, "acme")
    assert len({old, new, signing.secret(backend, "globex")}) == 3
    for secret in (old, new):
        assert Webhook(secret).verify('"é"', signing.headers(backend, "acme", "id", '"é"')) == "é"
    redis.hset(keys.SECRET + "acme", "former_until", 1)
    with pytest.raises(WebhookVerificationError):
        Webhook(old).verify("1", signing.headers(backend, "acme", "id", "1"))


def test_which_urls_the_setting_lists():
    """No request is made here."""
    settings = Settings(outbound_hosts="Any.test, tls.test:443,[::1]:81")
    for url in ("http://any.test:9/x", "https://u:p@TLS.test/", "http://[::1]:81/"):
        check_allowed(settings, url, "field")
    for url in ("http://tls.test/", "http://sub.any.test/", "http://any.test@other.test/"):
        with pytest.raises(InputError, match="RELIEF_OUTBOUND_HOSTS"):
            check_allowed(settings, url, "field")
    with pytest.raises(ValidationError, match="no scheme"):
        Settings(outbound_hosts="https://any.test")


@pytest.mark.parametrize("listed", ["Bücher.test", "xn--bcher-kva.test:80"])
@pytest.mark.parametrize("url", ["http://bücher.test/", "http://xn--bcher-kva.test/"])
def test_both_spellings_of_an_international_name_match(listed, url):
    settings = Settings(outbound_hosts=f"{listed},उदाहरण.test")
    check_allowed(settings, url, "field")
    with pytest.raises(InputError):
        check_allowed(settings, "http://bucher.test/", "field")
