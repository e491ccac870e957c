"""S3 servers that differ from AWS or fail, played by a small one on loopback."""

import hashlib
import os
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from botocore.credentials import Credentials, InstanceMetadataProvider

from histnet_dask import HistnetError, query, read_table
from histnet_dask.filesystems import lease, place_of
from histnet_dask.filesystems.lock_object import LockObject
from histnet_dask.store.layout import Store
from histnet_dask.study.steps import AnalysisStep
from tests.helpers import write_marks

URL = "s3://lab/s.zarr"
LOCK = "s.zarr/.lock"


class Handler(BaseHTTPRequestHandler):
    # Without it, botocore waits a second for leave to send each body.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    @property
    def key(self):
        return unquote(urlsplit(self.path).path).removeprefix("/lab/")

    def answer(self, status, body=b"", sent=None, headers=()):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:sent])
        self.close_connection = sent is not None

    def refuse(self, status, code):
        self.answer(status, f"<Error><Code>{code}</Code></Error>".encode())

    def listing(self, asked):
        prefix = asked["prefix"][0]
        parts = set()
        for key, (body, _) in list(self.server.objects.items()):
            head, slash, _ = key.removeprefix(prefix).partition("/")
            if key.startswith(prefix) and slash and "delimiter" in asked:
                parts.add(f"<CommonPrefixes><Prefix>{prefix}{head}/</Prefix></CommonPrefixes>")
            elif key.startswith(prefix):
                parts.add(f"<Contents><Key>{key}</Key><Size>{len(body)}</Size></Contents>")
        self.answer(200, f"<ListBucketResult>{''.join(parts)}</ListBucketResult>".encode())

    def do_GET(self):
        if not (self.server.is_public or self.headers["Authorization"]):
            return self.refuse(403, "AccessDenied")
        if "prefix" in (asked := parse_qs(urlsplit(self.path).query)):
            return self.listing(asked)
        if self.key not in self.server.objects:
            return self.refuse(404, "NoSuchKey")
        body, when = self.server.objects[self.key]
        headers = [("ETag", f'"{hashlib.md5(body).hexdigest()}"'), ("Last-Modified", formatdate(when, usegmt=True))]
        return self.answer(200, body, self.server.drops.pop() if self.server.drops else None, headers)

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        old = self.server.objects.get(self.key)
        etag = old and self.server.etag.format(hashlib.md5(old[0]).hexdigest())
        if not self.headers["Authorization"]:
            return self.refuse(403, "AccessDenied")
        if any("checksum" in name.lower() or "trailer" in name.lower() for name in self.headers):
            return self.refuse(400, "InvalidArgument")
        if self.key == LOCK and self.server.refusals:
            return self.refuse(self.server.refusals.pop(), "Refused")
        if (self.headers["If-None-Match"] and old) or self.headers["If-Match"] not in (None, etag):
            return self.refuse(412, "PreconditionFailed")
        if source := self.headers["x-amz-copy-source"]:
            body = self.server.objects[unquote(source).removeprefix("lab/")][0]
        self.server.objects[self.key] = body, time.time()
        return self.answer(200, b"<CopyObjectResult/>" if source else b"")

    def do_DELETE(self):
        self.server.objects.pop(self.key, None)
        self.answer(204)


@pytest.fixture
def server(monkeypatch):
    """It rejects botocore's newer checksums, and unless told otherwise wants ETags in quotes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(objects={}, drops=[], refusals=[], etag='"{}"', is_public=False)
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        settings = {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "ACCESS_KEY_ID": "dummy",
            "SECRET_ACCESS_KEY": "dummy",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
            "MAX_ATTEMPTS": "1",
        }
        for name, value in settings.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setattr(LockObject, "interval", 0.01)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def drop_keys(monkeypatch, role=None):
    """Returns a list that grows whenever the machine's role is looked for."""
    looks = []
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setattr(InstanceMetadataProvider, "load", lambda self: looks.append(1) or role)
    return looks


def renew():
    lease.confirm_hold(f"{URL}/data", afresh=True)


@pytest.mark.parametrize("etag", ['"{}"', "{}"])
def test_an_old_lock_is_taken_and_renewed_however_the_server_spells_etags(server, etag):
    server.etag = etag
    server.objects[LOCK] = b"of a killed command", time.time() - 20
    with pytest.raises(BlockingIOError), place_of(URL).locked(None):
        pass
    server.objects[LOCK] = b"of a killed command", time.time() - 100
    with place_of(URL).locked(None):
        taken = server.objects[LOCK][0]
        renew()
        assert b"of a killed command" != taken != server.objects[LOCK][0]
    assert server.objects == {}


@pytest.mark.parametrize(("etag", "refusals"), [("never", []), ('"{}"', [501])])
def test_a_server_without_conditional_writes_is_named_and_not_waited_for(server, etag, refusals):
    vars(server).update(etag=etag, refusals=refusals)
    server.objects[LOCK] = b"of a killed command", time.time() - 100
    with pytest.raises(HistnetError, match="refuses conditional writes"), place_of(URL).locked(print):
        pass


@pytest.mark.parametrize("status", [403, 409, 412, 503])
def test_a_refused_renewal_is_tried_again_and_never_counts_as_one(server, monkeypatch, status):
    with place_of(URL).locked(None):
        taken = server.objects[LOCK][0]
        server.refusals = [status] * 2
        renew()
        assert server.objects[LOCK][0] != taken
        server.refusals = [status] * 100
        monkeypatch.setattr(lease, "_clocks", lambda: (time.monotonic() + 45, time.time()))
        with pytest.raises((OSError, HistnetError), match=URL) as refusal:
            (place_of(URL) / "chunk").write(b"1")
        assert "took over" not in str(refusal.value)
        assert list(server.objects) == [LOCK]
        server.refusals = []
        (place_of(URL) / "chunk").write(b"1")
    assert list(server.objects) == ["s.zarr/chunk"]


def test_a_dropped_download_is_made_again(server):
    content = os.urandom(100_000)
    (place_of(URL) / "chunk").write(content)
    server.drops = [50_000, 0]
    assert (place_of(URL) / "chunk").read() == content
    server.drops = [50_000] * 9
    with pytest.raises(HistnetError, match=r"s\.zarr/chunk broke off 5 times"):
        (place_of(URL) / "chunk").read()


def test_a_public_bucket_is_read_without_keys_or_a_look_for_any(
    server, histnet, tmp_path, monkeypatch, undrawn, unreported
):
    table = write_marks(tmp_path / "t.tsv", 50)
    (tmp_path / "s.toml").write_text(
        f'store = "{URL}"\nreport = "s.html"\n[import]\ntable = "t.tsv"\n[spcn]\nbootstraps = 0\n'
    )
    histnet("run", tmp_path / "s.toml")
    table.touch()
    looks = drop_keys(monkeypatch)
    server.is_public = True
    assert len(query(URL, "data/t")) == 50
    histnet("report", URL, "-o", tmp_path / "s.html")
    assert "data/t: up to date" in histnet("run", tmp_path / "s.toml").err
    assert looks == []
    assert "Only a public bucket can be read without the keys" in histnet("import", URL, "u", table, fails=True).err


def test_studies_of_one_name_in_two_folders_leave_each_other_alone(server, histnet, tmp_path, monkeypatch, unreported):
    monkeypatch.setattr(AnalysisStep, "reason_to_skip", lambda step, store: "Not wanted.")
    for name in "ab":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        write_marks(tmp_path / name / f"{name}.tsv", 50)
        study = f'store = "{URL}"\n[import]\ntable = "{name}.tsv"\n'
        (tmp_path / name / "s.toml").write_text(study)
        histnet("run", "s.toml")
    assert Store.open(URL).names("data") == ["a", "b"]
    del server.objects["s.zarr/data/b/signal/c.0.0"]
    assert "== data/b" in histnet("run", "s.toml").err


def test_a_private_bucket_is_read_with_the_machines_role(server, monkeypatch):
    (place_of(URL) / "chunk").write(b"1")
    looks = drop_keys(monkeypatch, Credentials("dummy", "dummy"))
    assert [(place_of(URL) / "chunk").read() for _ in range(3)] == [b"1"] * 3
    assert looks == [1]


def test_a_table_is_read_through_dropped_replies_and_a_throttling_server_is_named(server, monkeypatch):
    server.objects["t.tsv"] = b"a\tb\n1\t2\n3\t5\n", time.time()
    server.drops += [3, 3]
    assert read_table("s3://lab/t.tsv")["signal"].values.tolist() == [[1, 2], [3, 5]]
    monkeypatch.setattr(Handler, "do_GET", lambda self: self.refuse(503, "SlowDown"))
    with pytest.raises(HistnetError, match=r"s3://lab/t\.tsv cannot be read: .*SlowDown.*Run this again"):
        read_table("s3://lab/t.tsv")
