"""Celery's part: it delivers ids, and the database owns everything else."""

from celery import Celery
from django.conf import settings

TASK = "cxrlab.run_job"

app = Celery("cxrlab", broker=settings.CELERY_BROKER_URL, fixups=[])
app.conf.update(
    accept_content=["json"],
    task_ignore_result=True,
    # Acknowledged on arrival, because brokers give up on a delivery long before a fold ends.
    task_acks_late=False,
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
)


def deliver(pk: int, queue: str) -> None:
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)  # a page must not wait for a dead broker
        app.send_task(TASK, [pk], queue=queue, connection=connection)
