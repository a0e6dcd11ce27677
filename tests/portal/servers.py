"""PostgreSQL, Redis and S3 on loopback, each in a temporary folder of its own."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import psycopg2
import redis

from tests.support import free_port, require_program, wait_until


class Server:
    user = None
    stop_signal = signal.SIGKILL

    def __enter__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="cxrlab-server-"))
        self.process = None
        try:
            self.command = [str(word) for word in self.set_up()]
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, user=self.user, stdout=log, stderr=log
            )
        wait_until(self._ready, 180)

    def stop(self):
        """Without warning, as in a power cut."""
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def _ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            self.probe()
        except Exception:  # each client has errors of its own for "not yet"
            return False
        return True


class Postgres(Server):
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    stop_signal = signal.SIGQUIT

    def set_up(self):
        debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
        initdb = Path(require_program("initdb", os.pathsep.join([*debian, os.environ["PATH"]])))
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["-D", "data", "-U", "cxr", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(
            [initdb, *options, "--locale", "C"],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )
        address = ["-h", "127.0.0.1", "-p", self.port, "-k", self.folder]
        return [initdb.with_name("postgres"), "-D", "data", "-F", *address]

    def url(self, name):
        return f"postgres://cxr@127.0.0.1:{self.port}/{name}"

    def probe(self):
        psycopg2.connect(self.url("postgres")).close()

    def new_database(self):
        name = f"cxr_{uuid.uuid4().hex}"
        with closing(psycopg2.connect(self.url("postgres"))) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    def set_up(self):
        self.url = f"redis://127.0.0.1:{self.port}"
        program = require_program("redis-server")
        return [program, "--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    def client(self, number=0):
        return redis.Redis.from_url(f"{self.url}/{number}")

    def probe(self):
        self.client().ping()


class S3(Server):
    """SeaweedFS, from conda-forge's seaweedfs package."""

    def set_up(self):
        weed = require_program("weed")
        keys = {"accessKey": "test", "secretKey": "test-secret"}
        identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.endpoint = f"http://127.0.0.1:{self.port}"
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        self.ports = {name: free_port() for name in (*names, "s3.port.grpc")}
        return [
            *(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100"),
            *("-s3", "-s3.config=s3.json", f"-s3.port={self.port}", "-s3.port.iceberg=0"),
            *(f"-{name}={port}" for name, port in self.ports.items()),
        ]

    def stop(self):
        super().stop()
        for port in (self.port, *self.ports.values()):  # no option moves these out of /tmp
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                socket.unlink()

    def probe(self):
        import boto3
        from botocore.config import Config

        client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            aws_access_key_id="test",
            aws_secret_access_key="test-secret",
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket="cxr")
        client.put_object(Bucket="cxr", Key="ready", Body=b"yes")

    def new_storage(self):
        where = f"endpoint_url={self.endpoint}&region_name=us-east-1"
        return f"s3://test:test-secret@cxr/{uuid.uuid4().hex}?{where}"
