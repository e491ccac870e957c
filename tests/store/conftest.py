import itertools
import os
import subprocess
import sys
import threading

import botocore.session
import pytest

from tests.helpers import free_port, until

_buckets = itertools.count()


@pytest.fixture(scope="module")
def endpoint():
    words = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port := free_port())]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        until(lambda: "Running on" in server.stderr.readline())
        drain = threading.Thread(target=server.stderr.read)
        drain.start()
        yield f"http://127.0.0.1:{port}"
        server.kill()
        drain.join()


@pytest.fixture
def url(endpoint, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy"}
    settings |= {"EC2_METADATA_DISABLED": "true", "CONFIG_FILE": os.devnull, "MAX_ATTEMPTS": "1"}
    settings |= {"SHARED_CREDENTIALS_FILE": os.devnull}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    botocore.session.Session().create_client("s3").create_bucket(Bucket=(bucket := f"lab-{next(_buckets)}"))
    return f"s3://{bucket}/my studies/s.zarr"
