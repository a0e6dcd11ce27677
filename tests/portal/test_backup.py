import zipfile

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command

from cxr_phantoms import write_phantoms
from cxrcore.errors import CxrError
from cxrcore.registry import get_plugin
from portal import backup, installation, storage
from portal.accounts.models import Event
from portal.accounts.services import create_project
from portal.datasets.services import import_paths
from portal.experiments.services import launch
from tests.portal.annotation.support import start
from tests.portal.support import Installation


def contents():
    models = [User, *(m for m in apps.get_models(True) if m.__module__.startswith("portal."))]
    rows = {}
    for model in models:
        # Rows that only join two others get new ids.
        fields = [
            f.attname
            for f in model._meta.fields
            if not (f.primary_key and model._meta.auto_created)
        ]
        rows[model._meta.label] = [
            [bytes(value) if isinstance(value, memoryview) else value for value in row]
            for row in model.objects.order_by(*fields[:2]).values_list(*fields)
        ]
    return rows, {key: storage.StoredFile(key).read_bytes() for key in storage.keys("")}


@pytest.mark.services
def test_a_backup_moves_everything_from_sqlite_and_a_folder_to_postgresql_and_s3(
    tmp_path, postgres, s3, django_db_blocker
):
    old = Installation(tmp_path / "old")
    new = Installation(
        tmp_path / "new", DATABASE_URL=postgres.new_database(), CXR_STORAGE_URL=s3.new_storage()
    )
    file = tmp_path / "backup.zip"
    with django_db_blocker.unblock():
        with old.joined():
            call_command("migrate", verbosity=0)
            user = User.objects.create_user("zoë", password="unchanged")
            project = create_project("Thorax   研究", user)
            folder = write_phantoms(tmp_path / "images", 36, size=96, boxes=True)
            dataset = import_paths(project, "Ward", [folder], user)
            launch(project, dataset, get_plugin("cnn10").recipe("smoke", folds=2), user)
            start(dataset, [user])
            old.admin("backup", file)
            Event.objects.filter(action="wrote the backup").delete()
            before = contents()

        new.admin("restore", file)
        with new.joined():
            Event.objects.filter(action="restored the backup").delete()
            after = contents()
            assert create_project("Next", user).pk > project.pk  # the sequences moved on too

    assert len(before[1]) > 36
    assert after[0] == before[0]
    assert after[1] == before[1]
    assert (new.home / "secret.key").read_text() == (old.home / "secret.key").read_text()
    assert file.stat().st_mode & 0o077 == 0


def test_a_backup_leaves_out_raw_uploads_and_overwrites_nothing(transactional_db, tmp_path):
    storage.put("uploads/1/1/0", b"still identifiable")
    storage.put("images/1/ab", b"scrubbed")
    backup.back_up(file := tmp_path / "backup.zip")
    assert zipfile.ZipFile(file).namelist() == ["secret.key", "database.jsonl", "files/images/1/ab"]
    with pytest.raises(CxrError, match="exists already"):
        backup.back_up(file)


def test_a_restore_refuses_an_installation_in_use(project, tmp_path):
    with pytest.raises(CxrError, match="in use"):
        backup.restore(tmp_path / "backup.zip")


def test_a_restore_refuses_half_a_backup_and_another_key(saved, tmp_path, monkeypatch, settings):
    (half := tmp_path / "half.zip").write_bytes(saved.read_bytes()[:100])
    with pytest.raises(CxrError, match="not a whole cxrlab backup"):
        backup.restore(half)
    settings.SECRET_KEY = "another key"
    monkeypatch.setenv("CXR_SECRET_KEY", "another key")
    with pytest.raises(CxrError, match="backup's own key"):
        backup.restore(saved)


def test_a_new_secret_key_is_refused_until_it_is_accepted(db, settings):
    installation.prepare()
    settings.SECRET_KEY = "a replacement for a key that was lost"
    with pytest.raises(CxrError, match="accept_secret_key"):
        installation.prepare()
    call_command("accept_secret_key")
    installation.prepare()
    assert Event.objects.get().action == "changed the secret key"


def repacked(file, changes):
    """The backup with some members added or replaced."""
    with zipfile.ZipFile(file) as old:
        members = {name: old.read(name) for name in old.namelist()} | changes
    with zipfile.ZipFile(file, "w") as new:
        for name, data in members.items():
            new.writestr(name, data)
    return file


@pytest.fixture
def saved(transactional_db, tmp_path):
    """A backup of one account and one file, beside an installation that holds neither."""
    user = User.objects.create_user("zoë")
    storage.put("images/1/ab", b"pixels")
    backup.back_up(file := tmp_path / "backup.zip")
    user.delete()
    storage.delete_folder("images")
    return file


def test_a_backup_that_was_unpacked_and_zipped_again_is_restored(saved, settings):
    extras = {"files/": "", "files/images/": "", "secret.key": "their key\r\n"}
    assert backup.restore(repacked(saved, extras)) == 1
    assert User.objects.get().username == "zoë"
    assert (settings.CXR_HOME / "secret.key").read_text() == "their key"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"database.jsonl": '{"model": "accounts.unknown", "fields": {}}'}, "this version"),
        ({"database.jsonl": ""}, "no rows"),
        ({"files/../outside": "text"}, "not a whole"),
    ],
)
def test_a_backup_that_cannot_be_restored_says_why_and_adds_no_row(saved, changes, cause):
    with pytest.raises(CxrError, match=cause):
        backup.restore(repacked(saved, changes))
    assert not User.objects.exists()


def test_a_backup_that_was_given_a_password_is_refused_for_that(saved):
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("files/locked", "")
        archive.getinfo("files/locked").flag_bits |= backup.ENCRYPTED
    with pytest.raises(CxrError, match="password"):
        backup.restore(saved)


def test_a_restore_spares_the_files_and_the_key_of_another_installation(saved, settings):
    storage.put("images/1/ab", b"ours")
    with pytest.raises(CxrError, match="another installation's files"):
        backup.restore(repacked(saved, {"secret.key": "their key"}))
    assert storage.StoredFile("images/1/ab").read_bytes() == b"ours"
    assert not (settings.CXR_HOME / "secret.key").exists()


def test_an_installation_that_was_never_used_is_not_mistaken_for_the_one_to_save(db, tmp_path):
    with pytest.raises(CxrError, match="nothing to back up"):
        call_command("backup", tmp_path / "backup.zip")
