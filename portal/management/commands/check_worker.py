import socket
from typing import Any

from django.core.management.base import BaseCommand

from cxrcore.errors import CxrError
from portal.jobs.models import Worker


class Command(BaseCommand):
    help = "Fail unless a worker on this machine is reporting. For health checks."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> str:
        here = Worker.alive().filter(name__startswith=f"{socket.gethostname()}:")
        if not (queues := sorted({worker.queue for worker in here})):
            raise CxrError("No worker on this machine is reporting. Start `cxr worker`.")
        return f"Serving: {', '.join(queues)}"
