"""The one exception for users' mistakes, and the phrases that its messages share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

#: Control characters but the line feed; those that break or reverse a line; and what XML or UTF-8 cannot hold.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class HistnetError(Exception):
    """Something the user can put right. The message names the place, the cause and the remedy."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """The names joined by commas, cut short after `most`."""
    shown = [one_line(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(what: str, name: str, known: Iterable[object], where: str) -> HistnetError:
    """The error for a name that is not among the known ones, with its nearest match."""
    names = {str(each).lower(): str(each) for each in known}
    close = get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {names[close[0]]!r}?" if close else ""
    choices = f"It has: {listing(names.values(), 30)}." if names else "It has none."
    return HistnetError(f"{where} has no {what} {name!r}.{hint} {choices}")


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal or break XML."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def one_line(name: object) -> str:
    """A name as `printable` gives it, and with its line feeds spelt out too."""
    return printable(str(name)).replace("\n", "\\n")


def changed_while_read(path: object) -> HistnetError:
    return HistnetError(f"{path} changed while it was being read. Run this again once it is whole.")
