"""The process that serves one queue: `python -m portal.jobs QUEUE SLOTS_AS_JSON`."""

import json
import os
import sys
import traceback

import django

if __name__ == "__main__":
    django.setup()
    from portal.jobs.consumer import Consumer

    try:
        Consumer(sys.argv[1], json.loads(sys.argv[2])).run()
    except Exception:
        traceback.print_exc()
    os._exit(0)  # Celery's threads wait on the broker, and there is nothing in them to save
