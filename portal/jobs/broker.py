"""Celery's part: it delivers ids, and the database owns everything else."""

from celery import Celery
from django.conf import settings

from portal.jobs.models import Queue

TASK = "cxrlab.run_job"
EMBEDDED = settings.CELERY_BROKER_URL.startswith("sqla+")

app = Celery("cxrlab", broker=settings.CELERY_BROKER_URL, fixups=[])
app.conf.update(
    accept_content=["json"],
    task_ignore_result=True,
    # Acknowledged on arrival, because brokers give up on a delivery long before a fold ends.
    task_acks_late=False,
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
)


def deliver(pk: int, queue: str) -> None:
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)  # a page must not wait for a dead broker
        app.send_task(TASK, [pk], queue=str(queue), connection=connection)


def declare_queues() -> None:
    """Create the embedded broker's tables, before several processes race to."""
    if EMBEDDED:
        with app.connection_for_write() as connection:
            for queue in Queue.values:
                app.amqp.queues[queue](connection.default_channel).declare()
