from datetime import timedelta

import pytest
from django.utils import timezone

from cxrcore.errors import CxrError
from cxrcore.progress import Progress
from portal.accounts.models import Event
from portal.jobs import broker, reconciler, services
from portal.jobs.crew import plan_queues
from portal.jobs.models import Job, Worker
from portal.jobs.run import JobRun, Stopped, execute
from tests.portal.jobs import work

LONG_AGO = timezone.now() - timedelta(hours=1)


@pytest.fixture
def job(project):
    return services.enqueue(project, work.note, title="Take a note")


@pytest.fixture
def delivered(monkeypatch):
    ids = []
    monkeypatch.setattr(broker, "deliver", lambda pk, queue: ids.append(pk))
    return ids


def fall_silent(job):
    Job.objects.filter(pk=job.pk).update(heartbeat=LONG_AGO)
    reconciler.recover_silent_jobs()
    job.refresh_from_db()


def test_a_job_is_claimed_once(job):
    assert services.claim(job.pk, "first").attempt == 1
    assert services.claim(job.pk, "second") is None


def test_a_job_is_sent_only_when_its_transaction_commits(
    project, delivered, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        job = services.enqueue(project, work.note, title="Take a note")
        assert delivered == []
    assert delivered == [job.pk]


def test_a_replaced_attempt_can_write_nothing(job, tmp_path):
    first = services.claim(job.pk, "frozen")
    fall_silent(job)
    second = services.claim(job.pk, "fresh")
    execute(first, tmp_path)
    assert not Event.objects.exists()
    execute(second, tmp_path)
    job.refresh_from_db()
    assert (job.state, job.worker, Event.objects.count()) == ("done", "fresh", 1)


def test_a_job_with_a_recent_heartbeat_is_left_alone(job):
    services.claim(job.pk, "alive")
    reconciler.recover_silent_jobs()
    assert Job.objects.get().state == "running"


def test_a_job_that_keeps_taking_its_worker_down_fails(job):
    while services.claim(job.pk, "doomed"):
        fall_silent(job)
    assert (job.state, job.attempt) == ("failed", services.MAX_INTERRUPTIONS)
    assert "doomed stopped answering" in job.error


def test_cancelling_stops_the_work_and_retrying_finishes_it(job, run_jobs, tmp_path):
    run = JobRun(services.claim(job.pk, "worker"), tmp_path)
    assert services.cancel(job)
    with pytest.raises(Stopped):
        run.progress(Progress("Training", 1, 10))
    assert services.retry(job)
    assert [job.state for job in run_jobs()] == ["done"]
    assert not services.cancel(job)
    assert not services.retry(job)


def test_time_left_counts_only_the_steps_since_resuming(job, tmp_path, monkeypatch):
    run = JobRun(services.claim(job.pk, "worker"), tmp_path)
    for clock, done in [(100, 50), (110, 60)]:
        with monkeypatch.context() as patch:
            patch.setattr("time.monotonic", lambda clock=clock: clock)
            run.progress(Progress("Training", done, 100))
    job.refresh_from_db()
    assert (job.stage, job.progress, job.seconds_left) == ("Training", 0.6, 40)


@pytest.mark.parametrize(
    ("function", "error", "has_traceback"),
    [
        (work.refuse, "The folder holds no images.", False),
        (work.crash_in_commit, "ValueError: a bug", True),
    ],
)
def test_a_failure_names_its_cause_and_keeps_nothing(
    project, run_jobs, function, error, has_traceback
):
    services.enqueue(project, function, title="Fail")
    [job] = run_jobs(check=False)
    assert (job.state, job.error, "Traceback" in job.log) == ("failed", error, has_traceback)
    assert not Event.objects.exists()


def test_the_log_keeps_its_end_and_takes_any_file_name(job, tmp_path):
    run = JobRun(services.claim(job.pk, "worker"), tmp_path)
    run.log("x" * 2 * services.LOG_CHARACTERS)
    run.log("r\udce9sum\0é.png")
    job.refresh_from_db()
    assert len(job.log) == services.LOG_CHARACTERS
    assert job.log.endswith("r?sumé.png\n")


def test_only_as_many_jobs_are_sent_again_as_there_are_free_slots(project, delivered):
    jobs = [services.enqueue(project, work.note, title="Wait", queue="cpu") for _ in range(3)]
    reconciler.resend("default", 2, 60)
    reconciler.resend("cpu", 0, 60)
    assert delivered == []
    reconciler.resend("cpu", 2, 60)
    assert delivered == [jobs[0].pk, jobs[1].pk]


def test_housekeeping_spares_the_folders_of_running_jobs(job, settings, caplog):
    services.claim(job.pk, "worker")
    for name in (f"job-{job.pk}-1", f"job-{job.pk}-0", "job-999999-1"):
        (settings.SCRATCH_DIR / name).mkdir(parents=True)
    reconciler.clear_scratch()
    reconciler.keep_house()
    assert [folder.name for folder in settings.SCRATCH_DIR.iterdir()] == [f"job-{job.pk}-1"]
    assert not caplog.records


def test_auto_trains_on_a_gpu_only_while_a_worker_has_one(db):
    worker = Worker.objects.create(name="big", queue="gpu", slots=1, heartbeat=timezone.now())
    assert [services.training_queue(d) for d in ("auto", "cpu", "cuda")] == ["gpu", "cpu", "gpu"]
    worker.heartbeat = LONG_AGO
    worker.save()
    assert services.training_queue("auto") == "cpu"


def test_each_gpu_is_one_slot_and_other_queues_see_none(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    seen = {q: [s["CUDA_VISIBLE_DEVICES"] for s in slots] for q, slots in plan_queues([]).items()}
    assert seen == {"default": ["", ""], "cpu": [""], "gpu": ["2", "5"]}


@pytest.mark.parametrize("option", ["tpu", "cpu=0", "cpu=many", "gpu", "gpu=2"])
def test_an_impossible_queue_is_refused(monkeypatch, option):
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(CxrError, match=r"--queue takes|shows 0"):
        plan_queues([option])


def test_pages_say_when_a_job_has_no_worker(job, viewer, outsider, client_for):
    warning = "No worker is serving the default queue"
    assert warning in client_for(viewer).get(job.get_absolute_url()).text
    workers = client_for(outsider).get("/workers").text
    assert warning in workers
    assert job.title not in workers
    Worker.objects.create(name="small", queue="default", slots=2, heartbeat=timezone.now())
    assert warning not in client_for(viewer).get(job.get_absolute_url()).text
    assert "0 of 2 busy" in client_for(viewer).get("/workers").text


def test_a_manager_cancels_and_retries_from_the_page(job, manager, client_for):
    client, url = client_for(manager), job.get_absolute_url()
    assert "Cancelled" in client.post(f"{url}/cancel", follow=True).text
    assert client.get(f"{url}/progress")["HX-Refresh"] == "true"
    client.post(f"{url}/retry")
    assert Job.objects.get().state == "queued"
    assert [event.action for event in Event.objects.all()] == [
        "retried the job",
        "cancelled the job",
    ]
