"""The Celery worker for one queue. Its threads only supervise: jobs run in child processes."""

import logging
import os
import signal
import socket
import threading
import time
from queue import SimpleQueue

from django.conf import settings
from django.db import connection
from django.db.models.functions import Now

from portal.jobs import broker, reconciler, services, tether
from portal.jobs.crew import Slot
from portal.jobs.models import Job, Queue, Worker
from portal.jobs.run import DATABASE_DOWN
from portal.jobs.supervisor import supervise

logger = logging.getLogger(__name__)

HOUSEKEEPING_SECONDS = 3600


class Consumer:
    def __init__(self, queue: str, slots: list[Slot]) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.queue, self.slots = queue, slots
        self.free: SimpleQueue[Slot] = SimpleQueue()
        for slot in slots:
            self.free.put(slot)
        self.stopping = threading.Event()

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self.stopping.set())
        tether.when_released(self.stopping.set)

        @broker.app.task(name=broker.TASK)
        def run_job(pk: int) -> None:
            self.take(pk)

        broker.app.set_default()
        celery = broker.app.WorkController(
            queues=[self.queue],
            pool_cls="threads",
            concurrency=len(self.slots),
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        receiver = threading.Thread(target=celery.start, daemon=True)
        receiver.start()
        self.reconcile_while(receiver)
        self.stopping.set()
        for _ in self.slots:
            self.free.get()  # each supervisor hands its job back before it frees its slot
        Worker.objects.filter(name=self.name).delete()

    def take(self, pk: int) -> None:
        slot = self.free.get()
        try:
            if not self.stopping.is_set() and (job := services.claim(pk, self.name)):
                logger.info("Job %s started on the %s queue", pk, self.queue)
                supervise(job, slot, self.stopping)
                job.refresh_from_db(fields=["state"])
                logger.info("Job %s is %s", pk, job.state)
        except (*DATABASE_DOWN, Job.DoesNotExist) as error:
            logger.warning("Job %s is left to the reconciler: %s", pk, error)
        finally:
            connection.close()
            self.free.put(slot)

    def reconcile_while(self, receiver: threading.Thread) -> None:
        interval = settings.JOB_TIMEOUT / 12
        trust_from = next_housekeeping = 0.0
        while receiver.is_alive() and not self.stopping.is_set():
            try:
                self.report()
                if time.monotonic() >= trust_from:
                    reconciler.recover_silent_jobs()
                reconciler.clear_scratch()
                reconciler.resend(self.queue, self.free.qsize(), interval)
                if self.queue == Queue.DEFAULT and time.monotonic() >= next_housekeeping:
                    next_housekeeping = time.monotonic() + HOUSEKEEPING_SECONDS
                    threading.Thread(target=_keep_house, daemon=True).start()
            except DATABASE_DOWN as error:
                logger.warning("Waiting for the database: %s", error)
                connection.close()
                # After an outage every job looks silent. Let their workers speak first.
                trust_from = time.monotonic() + settings.JOB_TIMEOUT
            self.stopping.wait(interval)

    def report(self) -> None:
        if not Worker.objects.filter(name=self.name, queue=self.queue).update(heartbeat=Now()):
            gpus = [gpu for slot in self.slots if (gpu := slot.get("CUDA_VISIBLE_DEVICES"))]
            fields = {"queue": self.queue, "slots": len(self.slots), "gpus": gpus}
            Worker.objects.update_or_create({**fields, "heartbeat": Now()}, name=self.name)


def _keep_house() -> None:
    try:
        reconciler.keep_house()
    finally:
        connection.close()
