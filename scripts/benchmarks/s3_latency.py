"""The demo's store on a mock S3 server whose answers take 30 ms, beside the same on disk."""

import http.server
import os
import threading
import time
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlparse
from xml.sax.saxutils import escape

from scripts.benchmarks.harness import HISTNET, measure

_LATENCY, _PAGE = 0.03, 1000


def _server(folder: Path, asked: list[str]) -> http.server.ThreadingHTTPServer:
    """A read-only bucket. moto would take as much of the two cores as histnet does."""
    sizes = {str(file.relative_to(folder)): file.stat().st_size for file in sorted(folder.rglob("*")) if file.is_file()}

    class Bucket(http.server.BaseHTTPRequestHandler):
        protocol_version, wbufsize, disable_nagle_algorithm = "HTTP/1.1", 2**16, True

        def answer(self, status: int, body: bytes) -> None:
            asked.append(self.path)
            time.sleep(_LATENCY)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self) -> None:
            url = urlparse(self.path)
            if (key := unquote(url.path).split("/", 2)[2:]) and key[0]:
                missing = b"<Error><Code>NoSuchKey</Code></Error>"
                return self.answer(*((200, (folder / key[0]).read_bytes()) if key[0] in sizes else (404, missing)))
            how = {name: values[0] for name, values in parse_qs(url.query).items()}
            prefix, first = how.get("prefix", ""), int(how.get("continuation-token", 0))
            found = {}
            for path in (path for path in sizes if path.startswith(prefix)):
                name, slash, _ = path.removeprefix(prefix).partition("/") if "delimiter" in how else ("", "", "")
                entry = f"<Contents><Key>{escape(path)}</Key><Size>{sizes[path]}</Size></Contents>"
                found[
                    f"<CommonPrefixes><Prefix>{escape(prefix + name)}/</Prefix></CommonPrefixes>" if slash else entry
                ] = None
            more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{first + _PAGE}</NextContinuationToken>"
            page = "".join(list(found)[first : first + _PAGE]) + more * (len(found) > first + _PAGE)
            return self.answer(200, f"<ListBucketResult>{page}</ListBucketResult>".encode())

        def log_message(self, *_) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 256

    return Server(("127.0.0.1", 0), Bucket)


def main(folder: Path) -> None:
    measure(HISTNET, "demo", folder / "demo", repeats=1)
    asked: list[str] = []
    server = _server(folder / "demo", asked)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}", "AWS_EC2_METADATA_DISABLED": "true"}
    for command, *more in (["show"], ["query", "spcn/stem/edges", "--limit", "5"], ["report", "-o", folder / "r.html"]):
        asked.clear()
        far, near = (
            measure(HISTNET, command, store, *more, repeats=1)
            for store in ("s3://b/study.zarr", folder / "demo/study.zarr")
        )
        print(f"{command}: {far.seconds:.1f} s in {len(asked):,} requests; on disk {near.seconds:.1f} s", flush=True)
    server.shutdown()
