"""Real workers on real PostgreSQL and Redis, with things going wrong around them."""

import re
import signal

import psutil
import pytest
from django.db import connection

from portal import storage
from portal.accounts.models import Event
from portal.jobs import broker, services
from portal.jobs.models import Job, Worker
from tests.portal.jobs import work
from tests.portal.servers import Postgres
from tests.portal.support import Installation, is_gone
from tests.support import wait_until

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def database():
    """A server of this module's own, because it gets restarted."""
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def site(database, redis, tmp_path_factory):
    env = {
        "DATABASE_URL": database.new_database(),
        "CELERY_BROKER_URL": f"{redis.url}/1",
        "CXR_JOB_TIMEOUT": "6",
        "CUDA_VISIBLE_DEVICES": "3,7",
    }
    with Installation(tmp_path_factory.mktemp("site"), **env) as site:
        site.worker = site.start_worker()
        yield site


@pytest.fixture(autouse=True)
def _as_a_node_of_the_site(site, django_db_blocker):
    with django_db_blocker.unblock(), site.joined():
        yield
        for job in Job.objects.all():
            services.cancel(job)


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


def start(function, queue="default", **arguments):
    return services.enqueue(None, function, title="A test", queue=queue, **arguments)


def pids(job, attempt=1):
    """Of the job's process and its helper, once that attempt is under way."""

    def logged():
        job.refresh_from_db()
        return re.findall(r"pids (\d+) (\d+)", job.log)[attempt - 1 :]

    return [int(pid) for pid in wait_until(logged, 120)[0]]


def ended(job):
    wait_until(lambda: job.refresh_from_db() or not job.active, 120)
    return job


def results(job):
    return Event.objects.filter(action="noted", subject=job.pk).count()


def consumer_of(job):
    return psutil.Process(int(job.worker.rpartition(":")[2]))


def test_a_job_delivered_three_times_runs_once(gate):
    job = start(work.wait_for, gate=str(gate))
    broker.deliver(job.pk, job.queue)
    processes = pids(job)
    gate.touch()
    ended(job)
    broker.deliver(job.pk, job.queue)
    assert ended(start(work.note)).state == "done"  # so the late delivery has been seen
    assert (ended(job).state, job.attempt, results(job)) == ("done", 1, 1)
    wait_until(lambda: all(map(is_gone, processes)))


def test_training_holds_up_no_import_and_a_flushed_broker_loses_no_job(gate, redis):
    training = start(work.wait_for, "cpu", gate=str(gate))
    pids(training)
    waiting = [start(work.note, "cpu") for _ in range(3)]
    assert ended(start(work.note)).state == "done"
    assert redis.client(1).llen("cpu") > 0
    redis.client(1).flushdb()
    gate.touch()
    assert [(ended(job).state, results(job)) for job in waiting] == [("done", 1)] * 3


def test_jobs_run_side_by_side_one_to_a_gpu(gate):
    jobs = [start(work.wait_for, "gpu", gate=str(gate)) for _ in range(3)]
    wait_until(lambda: Job.objects.filter(queue="gpu", log__contains="pids").count() == 2, 120)
    running = Job.objects.filter(queue="gpu", state="running")
    assert sorted(re.search(r"GPU \[(.*)\]", job.log)[1] for job in running) == ["3", "7"]
    assert Worker.alive().get(queue="gpu").gpus == ["3", "7"]
    gate.touch()
    assert [ended(job).state for job in jobs] == ["done"] * 3


def test_cancelling_ends_a_job_that_never_reports_and_all_it_started(site):
    job = start(work.hang)
    processes = pids(job)
    services.cancel(job)
    wait_until(lambda: all(map(is_gone, processes)))
    wait_until(lambda: not (site.home / "scratch" / f"job-{job.pk}-1").exists())
    assert ended(job).state == "cancelled"


def test_a_killed_worker_leaves_no_process_and_its_job_resumes(gate):
    job = start(work.wait_for, "cpu", gate=str(gate))
    processes = pids(job)
    consumer_of(job).kill()
    wait_until(lambda: all(map(is_gone, processes)))
    pids(job, attempt=2)
    gate.touch()
    assert (ended(job).state, results(job)) == ("done", 1)
    assert "stopped answering" in job.log


def test_a_worker_that_wakes_after_its_job_was_given_away_adds_nothing(gate):
    job = start(work.wait_for, "cpu", gate=str(gate))
    first = psutil.Process(pids(job)[0])
    frozen = [consumer_of(job), first]
    for process in frozen:
        process.suspend()
    wait_until(lambda: job.refresh_from_db() or job.state == "queued", 120)
    gate.touch()
    for process in frozen:
        process.resume()
    assert (ended(job).state, job.attempt, results(job)) == ("done", 2, 1)


def test_a_running_job_outlasts_a_database_crash(gate, database, site):
    job = start(work.wait_for, "cpu", gate=str(gate))
    pids(job)
    database.stop()
    wait_until(lambda: "goes on without the database" in site.worker.output)
    database.start()
    connection.close()
    assert ended(start(work.note)).state == "done"
    gate.touch()
    assert (ended(job).state, results(job)) == ("done", 1)


def test_a_job_that_ends_while_the_database_is_down_is_done_again(gate, database):
    job = start(work.wait_for, "cpu", gate=str(gate))
    processes = pids(job)
    database.stop()
    gate.touch()
    wait_until(lambda: all(map(is_gone, processes)))
    database.start()
    connection.close()
    assert (ended(job).state, job.attempt, results(job)) == ("done", 2, 1)


def test_a_job_queued_while_the_broker_is_down_runs_when_it_returns(redis):
    redis.stop()
    job = start(work.note)
    redis.start()
    assert (ended(job).state, results(job)) == ("done", 1)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (work.exhaust_memory, {}, "ran out of memory"),
        (work.die_in_commit, {}, "killed"),
        (work.die_in_commit, {"number": signal.SIGSEGV}, "Segmentation fault"),
        (work.fill_disk, {}, "disk is full"),
        (work.outgrow_disk_while_storing, {}, "File too large"),
    ],
)
def test_a_job_that_cannot_go_on_fails_once_with_its_cause(function, arguments, cause, site):
    job = ended(start(function, **arguments))
    assert (job.state, job.attempt, results(job)) == ("failed", 1, 0)
    assert cause in job.error
    assert ("last words" in job.log) == (function is work.die_in_commit)
    assert list(storage.keys("")) == list(site.home.glob("files/results/*")) == []


def test_a_worker_with_another_secret_key_is_refused(site, tmp_path):
    with Installation(tmp_path, DATABASE_URL=site.env["DATABASE_URL"]) as stranger:
        worker = stranger.start("worker")
        assert worker.popen.wait(120) == 1
        assert "CXR_SECRET_KEY" in worker.output
        assert "Traceback" not in worker.output


def test_stopping_a_worker_hands_its_job_back_at_once(site, gate):
    job = start(work.wait_for, "cpu", gate=str(gate))
    pids(job)
    family = psutil.Process(site.worker.popen.pid).children(recursive=True)
    assert site.worker.stop() == 0
    job.refresh_from_db()
    assert (job.state, job.interruptions) == ("queued", 0)
    wait_until(lambda: all(is_gone(process.pid) for process in family))
