"""What the pages' scripts do, for tests without a browser."""

import json

from django.urls import reverse

from portal import storage
from portal.datasets.models import Dataset


def url(name, *arguments):
    return reverse(f"datasets:{name}", args=["chest", *arguments])


def files_in(folder):
    """As a browser names them when the folder is dropped."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder.parent).as_posix(): path.read_bytes() for path in paths}


def announce(client, name, files):
    manifest = [[path, len(data), 0] for path, data in files.items()]
    body = json.dumps({"name": name, "files": manifest})
    return client.post(url("upload"), body, content_type="text/plain")


def send_parts(client, opened, files, numbers):
    stream, size = b"".join(files.values()), opened["part_bytes"]
    for number in numbers:
        part = stream[number * size : (number + 1) * size]
        assert client.put(f"{opened['url']}/{number}", part).status_code == 204


def upload(client, name, files):
    opened = announce(client, name, files).json()
    send_parts(client, opened, files, opened["missing"])
    assert client.post(opened["url"]).status_code == 204
    return Dataset.objects.get(name=name)


def decide(client, dataset, *, rename=None, go=True, **changes):
    """Submit the preview's form as it stands, but for these changes."""
    form = client.get(url("detail", dataset.pk)).context["form"]
    data = {field.name: field.value() for field in form if field.value()} | changes
    data |= {"class": list(rename or {}), "new_name": list((rename or {}).values())}
    return client.post(
        url("decide", dataset.pk), data | ({"import": ""} if go else {}), follow=True
    )


def preview_of(client, dataset):
    return client.get(url("detail", dataset.pk)).context["preview"]


def stored(prefix):
    return sorted(storage.keys(prefix))
