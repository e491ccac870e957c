"""The expressions of `--where`: comparisons and arithmetic on columns. They are parsed, and never run as code."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.errors import HistnetError, unknown
from histnet_dask.stats.hashing import label_keys

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.USub: np.negative,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "missing": lambda values: pd.isna(values) | (values == "") if _is_text(values) else pd.isna(values),
    "contains": lambda values, text: np.array([text in value for value in values], dtype=bool),
}
_WORDS = {"true": True, "false": False}
# As R and pandas users type them. They become words so that `a > 1 & b < 2` binds as it reads.
_SYMBOLS = {"&": " and ", "&&": " and ", "|": " or ", "||": " or ", "!": " not ", "~": " not ", "=": "=="}
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|[=!<>]=|&&?|\|\|?|[!~=]""")
_HELP = """For example: kept and abs(pcor) > 0.2, or a == 'H3K4me3', or `H2A.Z` > 5."""


def _is_text(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "OUT"


def _chromosomes(names: Any) -> np.ndarray:
    """Equal for chr1, '1' and 1."""
    return label_keys(np.atleast_1d(names), chromosomes=True)


def _spelt(text: str, columns: Sequence[str]) -> str:
    """An expression that is only a column's name needs no backticks."""
    return f"`{text}`" if text in columns and "`" not in text else text


def both(first: str, second: str, columns: Sequence[str]) -> str:
    """The condition that two hold."""
    return f"({_spelt(first, columns)}) and ({_spelt(second, columns)})"


def _required(tree: ast.expr) -> list[ast.expr]:
    """The parts that must all hold."""
    is_and = isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And)
    return [own for part in tree.values for own in _required(part)] if is_and else [tree]  # type: ignore[attr-defined]


class Expression:
    """Call it with a function that reads a column by name."""

    def __init__(self, text: str, columns: Sequence[str], where: str) -> None:
        self.text, self._columns, self._where = text, columns, where
        self._quoted: dict[str, str] = {}
        try:
            self._tree = ast.parse(_TOKEN.sub(self._rewrite, _spelt(text, columns)).strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise HistnetError(f"Cannot read the expression {text!r}. {_HELP}") from None

    def _rewrite(self, token: re.Match[str]) -> str:
        if token[0].startswith("`"):
            alias = f"_quoted_{len(self._quoted)}"
            self._quoted[alias] = token[0][1:-1]
            return f" {alias} "
        return _SYMBOLS.get(token[0], token[0])

    def pinned(self, column: str) -> list[str] | None:
        """The texts that `column` must be one of for the expression to hold, where it plainly says so."""
        for part in _required(self._tree):
            match part:
                case ast.Compare(left=ast.Name(id=name), ops=[ast.Eq() | ast.In()], comparators=[right]):
                    texts = [getattr(each, "value", None) for each in getattr(right, "elts", [right])]
                    if name == column and all(isinstance(text, str) for text in texts):
                        return [str(text) for text in texts]
        return None

    def span(self, columns: Sequence[str]) -> tuple[float, float]:
        """One of these columns must be at least the first number, and one at most the second."""
        low, high = -np.inf, np.inf
        for part in _required(self._tree):
            match part:
                case ast.Compare(
                    left=ast.Name(id=name), ops=[op], comparators=[ast.Constant(value=int() | float() as at)]
                ) if name in columns:
                    low = max(low, at) if isinstance(op, ast.Gt | ast.GtE | ast.Eq) else low
                    high = min(high, at) if isinstance(op, ast.Lt | ast.LtE | ast.Eq) else high
        return low, high

    def __call__(self, read: Callable[[str], np.ndarray]) -> np.ndarray:
        try:
            with np.errstate(all="ignore"):
                return np.asarray(self._value(self._tree, read))
        except (TypeError, ValueError, OverflowError, RecursionError):
            raise HistnetError(f"{self.text!r} mixes text, numbers and conditions. {_HELP}") from None

    def _value(self, node: ast.expr, read: Callable[[str], np.ndarray]) -> Any:
        def of(child: ast.expr) -> Any:
            return self._value(child, read)

        def typed(child: ast.expr, kinds: str) -> Any:
            if (value := np.asarray(of(child))).dtype.kind not in kinds:
                raise TypeError
            return value

        match node:
            case ast.Constant(value=str() | int() | float() as value):
                return value
            case ast.Name(id=word):
                return self._named(self._quoted.get(word, word), read)
            case ast.BoolOp(op=op, values=parts):
                return reduce(_OPERATORS[type(op)], [typed(part, "b") for part in parts])
            case ast.UnaryOp(op=ast.Not() | ast.USub() as op, operand=part):
                return _OPERATORS[type(op)](typed(part, "b") if isinstance(op, ast.Not) else typed(part, "iuf"))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](typed(left, "biuf").astype(float), typed(right, "biuf"))
            case ast.Compare(left=left, ops=ops, comparators=rest):
                links = zip([left, *rest], ops, rest, strict=False)
                return reduce(np.logical_and, [self._compare(a, op, b, of) for a, op, b in links])
            case ast.Call(func=ast.Name(id=name), args=parts, keywords=[]) if name in _FUNCTIONS:
                if len(parts) == 1 + (name == "contains"):
                    return _FUNCTIONS[name](*map(of, parts))
        raise HistnetError(f"{self.text!r} has {ast.unparse(node)!r}, which a query cannot use. {_HELP}")

    def _named(self, name: str, read: Callable[[str], np.ndarray]) -> Any:
        if name in self._columns:
            values = read(name)
            # Small integer types would wrap around in arithmetic, and float32 would round the constants.
            wider = {"u": np.int64, "i": np.int64, "f": np.float64}.get(values.dtype.kind)
            return values.astype(wider) if wider else values
        if name.lower() in _WORDS:
            return _WORDS[name.lower()]
        raise HistnetError(f"{unknown('column', name, self._columns, self._where)} Text goes in quotes.")

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, of: Callable[[ast.expr], Any]) -> Any:
        if isinstance(op, ast.In | ast.NotIn):
            options = right.elts if isinstance(right, ast.List | ast.Tuple | ast.Set) else [right]
            if options == [right] and not isinstance(right, ast.Constant):
                raise HistnetError(f"In {self.text!r}, `in` needs a list. For part of a text: contains(a, 'K4').")
            found = reduce(np.logical_or, [self._compare(left, ast.Eq(), one, of) for one in options], False)
            return found if isinstance(op, ast.In) else np.logical_not(found)
        sides = [of(left), of(right)]
        if isinstance(op, ast.Eq | ast.NotEq) and "chrom" in (getattr(side, "id", None) for side in (left, right)):
            sides = [_chromosomes(side) for side in sides]
        if _is_text(sides[0]) != _is_text(sides[1]) or type(op) not in _OPERATORS:
            raise TypeError
        return _OPERATORS[type(op)](*sides)
