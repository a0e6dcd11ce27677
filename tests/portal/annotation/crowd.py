"""Runs inside an installation's `cxr admin shell`: twenty readers, each with every image."""

import json

from django.contrib.auth.models import User
from django.test import Client

from portal.accounts.models import Membership, Project
from portal.datasets.services import import_paths
from tests.portal.annotation.support import start


def gather(folder):
    project = Project.objects.create(name="Crowd", slug="crowd")
    readers = [User.objects.create(username=f"reader{number}") for number in range(20)]
    for reader in readers:
        Membership.objects.create(project=project, user=reader, role="manager")
    study = start(import_paths(project, "Phantoms", [folder], readers[0]), readers)
    seats = []
    for worklist in study.worklists.all():
        client = Client()
        client.force_login(worklist.reader)
        reads = list(worklist.reads.values_list("pk", flat=True))
        seats.append({"session": client.cookies["cxr_session"].value, "reads": reads})
    print(json.dumps({"study": study.get_absolute_url(), "seats": seats}))
