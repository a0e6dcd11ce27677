import re

import pytest
from django.urls import URLResolver, get_resolver, reverse

from portal.accounts.models import Membership
from portal.accounts.tokens import create_token
from tests.portal.annotation.support import box, read_of, save, start, url

REMARK = "left-basal-haze"


def routes(resolver=None, namespace="", converters=None):
    """Every named URL, with the names of its arguments."""
    for entry in (resolver or get_resolver()).url_patterns:
        taken = {**(converters or {}), **entry.pattern.converters}
        if isinstance(entry, URLResolver):
            yield from routes(entry, f"{entry.namespace}:" if entry.namespace else namespace, taken)
        elif entry.name:
            yield namespace + entry.name, taken


def leaks(client, study):
    """The pages and endpoints of the whole portal that tell this client a secret."""
    case = study.cases.get(number=1)
    secrets = [REMARK, *(item.name.split("/")[-1] for item in study.dataset.items.all())]
    ids = {study.pk, study.dataset_id, case.item_id}
    found = set()
    for name, converters in routes():
        known = {"project": "chest", "sha256": case.item.image.sha256, "number": 1}
        for pk in ids:
            for read in case.reads.all() if "read_id" in converters else [None]:
                values = known | {"read_id": read and read.pk}
                arguments = {
                    key: values.get(key, pk if re.fullmatch(kind.regex, "1") else None)
                    for key, kind in converters.items()
                }
                if None not in arguments.values():
                    body = client.get(reverse(name, kwargs=arguments)).getvalue()
                    found |= {name for secret in secrets if secret.encode() in body}
    return found


@pytest.fixture
def managers_study(dataset, manager, reader, ravi):
    study = start(dataset, [manager, reader], sample=1)
    save(ravi, read_of(study, reader), boxes=[box()], comment=REMARK)
    return study


def test_a_manager_who_reads_learns_nothing_anywhere_until_signing_off(
    managers_study, manager, maria
):
    save(maria, read_of(managers_study, manager), finding="none")
    assert leaks(maria, managers_study) == set()
    page = maria.get(url("study", managers_study)).text
    assert not re.search("adjudicate|kappa|Ward four", page, re.IGNORECASE)

    maria.post(url("sign-off", managers_study))
    expected = {"annotation:case", "annotation:export", "annotation:read", "datasets:item"}
    assert leaks(maria, managers_study) >= expected


def test_a_blinded_members_api_token_is_refused_too(dataset, manager, client):
    headers = {"Authorization": f"Bearer {create_token(manager, 'script')}"}

    def statuses():
        lists = [
            f"/api/v1/projects/chest/{name}" for name in ("experiments", "bundles", "evaluations")
        ]
        return {client.get(address, headers=headers).status_code for address in lists}

    assert statuses() == {200}
    start(dataset, [manager])
    assert statuses() == {403}


def test_reads_are_final_once_the_blinding_is_lifted(managers_study, manager, maria):
    read = read_of(managers_study, manager)
    assert "1 still to read" in maria.post(url("sign-off", managers_study), follow=True).text
    assert Membership.objects.get(user=manager).blinded

    save(maria, read, finding="none")
    maria.post(url("sign-off", managers_study))
    assert save(maria, read, boxes=[box()]).json()["outcome"] == "closed"
    assert read_of(managers_study, manager).marks.finding == "none"


def test_a_blinded_manager_can_still_stop_a_study(dataset, manager, maria):
    maria.post(url("delete", start(dataset, [manager])))
    assert not Membership.objects.get(user=manager).blinded


def test_an_open_study_shows_other_marks_unless_its_reader_is_blind_in_another(
    dataset, reader, reader2, ravi, rosa
):
    study = start(dataset, [reader, reader2], blind=False)
    save(rosa, read_of(study, reader2), boxes=[box()])
    address = url("read", study, read_of(study, reader).pk)
    assert [other["name"] for other in ravi.get(address).json()["others"]] == ["rosa", "Imported"]

    start(dataset, [reader])
    told = ravi.get(address).json()
    assert (told["others"], told["name"]) == ([], "")


def test_leaving_and_rejoining_the_project_does_not_lift_the_blinding(study, project, reader):
    Membership.objects.filter(user=reader).delete()
    Membership.objects.create(project=project, user=reader, role="viewer")
    assert Membership.objects.get(user=reader).blinded


def test_the_order_of_images_is_not_the_datasets(dataset, reader):
    orders = {tuple(start(dataset, [reader]).cases.values_list("item")) for _ in range(5)}
    assert len(orders) > 1
