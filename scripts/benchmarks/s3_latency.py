"""The demo on a mock S3 server whose answers take 30 ms, beside the same on disk."""

import hashlib
import http.server
import os
import threading
import time
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlparse
from xml.sax.saxutils import escape

from scripts.benchmarks.harness import HISTNET, measure, side_by_side

_LATENCY, _PAGE = 0.03, 1000


def _listing(objects: dict[str, bytes], how: dict[str, str]) -> bytes:
    prefix, first = how.get("prefix", ""), int(how.get("continuation-token", 0))
    found = {}
    for path, content in sorted(own for own in list(objects.items()) if own[0].startswith(prefix)):
        name, slash, _ = path.removeprefix(prefix).partition("/") if "delimiter" in how else ("", "", "")
        entry = f"<Contents><Key>{escape(path)}</Key><Size>{len(content)}</Size></Contents>"
        found[f"<CommonPrefixes><Prefix>{escape(prefix + name)}/</Prefix></CommonPrefixes>" if slash else entry] = None
    more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{first + _PAGE}</NextContinuationToken>"
    page = "".join(list(found)[first : first + _PAGE]) + more * (len(found) > first + _PAGE)
    return f"<ListBucketResult>{page}</ListBucketResult>".encode()


def _server(objects: dict[str, bytes], asked: list[str]) -> http.server.ThreadingHTTPServer:
    """A bucket for one client at a time. moto would take as much of the two cores as histnet does."""

    class Bucket(http.server.BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        @property
        def key(self) -> str:
            return "".join(unquote(urlparse(self.path).path).split("/", 2)[2:])

        def answer(self, status: int, body: bytes = b"", span: str = "") -> None:
            asked.append(f"{self.command} {self.key or self.path}")
            time.sleep(_LATENCY)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", f'"{hashlib.md5(objects.get(self.key, b"")[:999]).hexdigest()}"')
            self.send_header("Last-Modified", self.date_time_string())
            if span:
                self.send_header("Content-Range", span)
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self) -> None:
            if not self.key:
                how = {name: values[0] for name, values in parse_qs(urlparse(self.path).query).items()}
                return self.answer(200, _listing(objects, how))
            if (content := objects.get(self.key)) is None:
                return self.answer(404, b"<Error><Code>NoSuchKey</Code></Error>")
            if not (span := self.headers.get("Range", "").removeprefix("bytes=")):
                return self.answer(200, content)
            first, last = map(int, span.split("-"))
            return self.answer(206, content[first : last + 1], f"bytes {span}/{len(content)}")

        def do_PUT(self) -> None:
            content = self.rfile.read(int(self.headers["Content-Length"]))
            source = unquote(self.headers.get("x-amz-copy-source", "")).partition("/")[2]
            objects[self.key] = objects[source] if source else content
            self.answer(200, b"<CopyObjectResult/>" if source else b"")

        def do_DELETE(self) -> None:
            objects.pop(self.key, None)
            self.answer(204)

        def log_message(self, *_) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 256

    return Server(("127.0.0.1", 0), Bucket)


def main(folder: Path) -> None:
    measure(HISTNET, "demo", demo := folder / "demo", repeats=1)
    asked: list[str] = []
    objects = {str(file.relative_to(demo)): file.read_bytes() for file in demo.rglob("*") if file.is_file()}
    server = _server(objects, asked)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ |= {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
    }
    for command, *more in (
        ["show"],
        ["query", "spcn/stem/edges", "--limit", "5"],
        ["report", "-o", str(folder / "r.html")],
        ["spcn", "stem"],
        ["import", "again", "{}/knock-outs.tsv", "--force"],
        ["count", "{}/samples.tsv", "--annotation", "{}/genes.gtf", "--force"],
    ):
        asked.clear()
        far, near = side_by_side(
            *([HISTNET, command, f"{at}/study.zarr", *(word.format(at) for word in more)] for at in ("s3://b", demo))
        )
        requests = f"{len(asked) // 3:,} requests"
        print(f"{command}: {far.seconds:.2f} s in {requests}; on disk {near.seconds:.2f} s", flush=True)
    server.shutdown()
