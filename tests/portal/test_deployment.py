import http.client
import json
import os
import runpy
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from django.core.management import call_command
from django.db import OperationalError
from django.utils import timezone

from cxrcore.errors import CxrError
from portal import environment
from portal.jobs.models import Job, Worker
from tests.portal.support import ROOT
from tests.support import require_program

PUBLIC_URL = "https://cxr.hospital.test"


def get(server, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
    connection.request("GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    return connection.getresponse()


def test_behind_a_tls_proxy_the_deployment_checks_are_clean_and_pages_insist_on_https(installation):
    installation.env["CXR_PUBLIC_URL"] = PUBLIC_URL
    checks = installation.admin("check", "--deploy", "--fail-level", "WARNING")
    assert "no issues (0 silenced)" in checks.stdout

    server, host = installation.serve("--no-demo", "--no-worker"), urlsplit(PUBLIC_URL).netloc
    assert get(server, "/sign-in", Host=host).headers["Location"] == f"{PUBLIC_URL}/sign-in"
    page = get(server, "/sign-in", Host=host, X_Forwarded_Proto="https")
    assert page.status == 200
    assert "Secure" in page.headers["Set-Cookie"]
    assert "max-age=" in page.headers["Strict-Transport-Security"]
    assert get(server, "/sign-in", Host="another.test", X_Forwarded_Proto="https").status == 400
    assert get(server, "/static/portal.css", Host=host, X_Forwarded_Proto="https").status == 200


def test_a_busy_port_is_named_before_anything_is_set_up(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = installation.start("serve", "--port", taken.getsockname()[1])
        assert server.popen.wait(120) == 1
    assert server.output.splitlines() == [server.output.strip()]
    assert "Try another --port" in server.output


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://a@b/c"),
        ("CXR_STORAGE_URL", "ftp://a"),
        ("CXR_STORAGE_URL", "file://data/files"),
        ("CXR_STORAGE_URL", "files"),
        ("CXR_PUBLIC_URL", "cxr.hospital.test"),
        ("CXR_PUBLIC_URL", "https://hospital.test/cxr"),
        ("CXR_MAX_UPLOAD_GB", "50GB"),
        ("CXR_JOB_TIMEOUT", "0"),
        ("CXR_TIME_ZONE", "Lisbon"),
        ("CXR_LOG_LEVEL", "loud"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(CxrError, match=f"{name} must"):
        runpy.run_path(ROOT / "portal/settings.py")


def test_a_command_on_the_wrong_home_names_it_and_writes_nothing_that_others_can_read(installation):
    installation.home.chmod(0o755)
    refused = installation.admin("changepassword", "admin", check=False)
    assert refused.stderr.startswith("Error: The database cannot be used")
    assert str(installation.home) in refused.stderr
    assert (installation.home / "db.sqlite3").stat().st_mode & 0o077 == 0


def test_the_secret_key_is_private_and_stays_the_same(tmp_path):
    key = environment.secret_key(file := tmp_path / "secret.key")
    assert len(key) >= 50
    assert environment.secret_key(file) == key != environment.secret_key(tmp_path / "other.key")
    assert file.stat().st_mode & 0o077 == 0


def test_the_migrations_match_the_models(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes" in capsys.readouterr().out


def test_health_fails_when_the_database_does(client, db, monkeypatch):
    assert client.get("/healthz").json() == {"status": "ok"}

    def down():
        raise OperationalError

    monkeypatch.setattr(Worker.objects, "exists", down)
    assert client.get("/healthz").status_code == 503


def test_prometheus_needs_its_token_and_reads_queues_and_slots(client, db, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 401
    settings.METRICS_TOKEN = "scraper"
    assert client.get("/metrics", headers={"Authorization": "Bearer other"}).status_code == 401
    Job.objects.bulk_create([Job(queue="gpu"), Job(queue="gpu"), Job(state="failed")])
    Worker.objects.create(name="big", queue="gpu", slots=4, heartbeat=timezone.now())
    text = client.get("/metrics", headers={"Authorization": "Bearer scraper"}).text
    series = dict(line.split() for line in text.splitlines() if not line.startswith("#"))
    assert series['cxr_jobs{queue="gpu",state="queued"}'] == "2"
    assert series['cxr_jobs{queue="default",state="failed"}'] == "1"
    assert series['cxr_worker_slots{queue="gpu"}'] == "4"
    assert float(series['cxr_oldest_queued_seconds{queue="gpu"}']) > 0


SECRETS = {"CXR_SECRET_KEY": "k" * 50, "POSTGRES_PASSWORD": "p4ss", "REDIS_PASSWORD": "w0rd"}


def compose(secrets):
    command = [require_program("docker-compose"), "-f", ROOT / "docker/compose.yaml"]
    options = ["--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], **secrets}
    return subprocess.run([*command, *options], env=env, capture_output=True, text=True)


@pytest.mark.parametrize("missing", SECRETS)
def test_the_compose_file_has_no_default_secret(missing):
    refused = compose({name: value for name, value in SECRETS.items() if name != missing})
    assert refused.returncode
    assert missing in refused.stderr


def test_the_compose_file_checks_every_service_and_publishes_only_the_portal_on_loopback():
    services = json.loads(compose(SECRETS).stdout)["services"]
    assert set(services) == {"web", "worker", "gpu-worker", "postgres", "redis"}
    assert all("healthcheck" in service for service in services.values())
    ports = [(n, port["host_ip"]) for n, s in services.items() for port in s.get("ports", [])]
    assert ports == [("web", "127.0.0.1")]
