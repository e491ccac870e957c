"""The signs that a file is only part of itself, as a download or a copy that stopped leaves it."""

import os
from pathlib import Path

from histnet_dask.errors import HistnetError

#: How much of a text's end `require_whole_last_line` needs.
TAIL_BYTES = 2**16
#: No text and no compressed stream ends in this, but a file whose space was reserved and never filled does.
_UNFILLED = bytes(32)
#: The empty block that ends every BGZF file (the SAM specification, 4.1.2).
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_MIN_LINES_ALIKE = 3
_GTF_TABS = 8


def incomplete(path: Path, sign: str) -> HistnetError:
    return HistnetError(f"{path} is damaged or cut short: {sign}. Download or copy it again.")


def require_whole_end(path: Path, compressed: bool, ragged: bool) -> None:
    """Refuses what can be told from a file's last bytes, before any work is spent on it."""
    with path.open("rb") as file:
        start = file.read(16)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - TAIL_BYTES))
        tail = file.read()
    if tail.endswith(_UNFILLED):
        raise incomplete(path, "it ends in NUL bytes")
    is_bgzf = start[:4] == _BGZF_END[:4] and start[12:14] == b"BC"
    if is_bgzf and not tail.endswith(_BGZF_END):
        raise incomplete(path, "it lacks the end mark that bgzip writes")
    if not compressed and not ragged and b"\0" not in tail:
        require_whole_last_line(path, tail)


def require_whole_last_line(path: Path, tail: bytes) -> None:
    """Refuses a last line that has no line end, and stops short of what all the lines before it have.

    People and spreadsheets leave the last line end out too, so that alone proves nothing.
    """
    if not tail or tail.endswith((b"\n", b"\r")):
        return
    *lines, last = tail.splitlines()
    # The first may be a header, or begin before the tail does.
    earlier = [line.rstrip() for line in lines[1:] if line.strip() and not line.startswith(b"#")]
    tabs = {line.count(b"\t") for line in earlier}
    if len(earlier) < _MIN_LINES_ALIKE or len(tabs) > 1 or not last.strip(b" \t\x1a"):
        return
    # A comment, or the line that closes one of GEO's tables.
    if last.startswith((b"#", b"!")):
        return
    usual = tabs.pop()
    found = last.count(b"\t")
    if found < usual:
        raise incomplete(path, f"its last line stops in column {found + 1} of {usual + 1}")
    is_gtf = usual == _GTF_TABS and all(line.endswith(b";") and b'"' in line for line in earlier)
    is_closed = last.rstrip().endswith((b";", b'"')) and last.count(b'"') % 2 == 0
    if is_gtf and not is_closed:
        raise incomplete(path, "its last line stops in the middle of an attribute")
