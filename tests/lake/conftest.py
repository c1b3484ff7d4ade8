import os
import subprocess
import sys
from pathlib import Path

import pytest

from runlake.lake import s3
from runlake.lake.storage import unique_name
from support.corpus import ROOT

collect_ignore = [] if os.environ.get("SPARK") else ["test_spark.py"]  # opt-in: it needs Java and PySpark


@pytest.fixture(autouse=True)
def _support_for_subprocesses(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)


@pytest.fixture(scope="session")
def s3_port():
    with subprocess.Popen([sys.executable, ROOT / "tests/support/s3_server.py"], stdout=subprocess.PIPE) as server:
        yield int(server.stdout.readline())
        server.kill()


class Bucket:
    def __init__(self, client):
        self.client, self.name = client, unique_name()
        self.address = f"s3://{self.name}"
        client.create_bucket(Bucket=self.name)

    def put(self, key, data):
        self.client.put_object(Bucket=self.name, Key=key, Body=data)

    def upload(self, folder, prefix):
        for path in filter(Path.is_file, folder.rglob("*")):
            self.put(f"{prefix}/{path.relative_to(folder)}", path.read_bytes())
        return f"{self.address}/{prefix}"

    def names(self):
        return [it["Key"] for it in self.client.list_objects_v2(Bucket=self.name).get("Contents", [])]


@pytest.fixture
def bucket(s3_port, monkeypatch):
    """An empty bucket. No real credentials, endpoint or instance metadata can be reached."""
    import botocore.session

    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3_port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    s3._filesystem.cache_clear()
    return Bucket(botocore.session.get_session().create_client("s3"))
