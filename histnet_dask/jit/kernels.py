"""Compiled kernels: serial, free of the GIL, and cached. All use of numba's private parts is here."""

import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from histnet_dask.jit import cache
from histnet_dask.jit.digests import code_digest
from histnet_dask.version import __version__

log = logging.getLogger(__name__)

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_VERSIONS = [__version__, sys.version, numba.__version__, llvmlite.__version__, np.__version__]


def _described(kind: Any) -> str:
    """A numba type, with the fields of named tuples: compiled code finds a field by its position."""
    parts = [_described(part) for part in getattr(kind, "types", ())]
    return f"{kind} {getattr(kind, 'fields', '')} {parts}"


class _KernelCache(NullCache):
    """Takes the place of numba's cache for one function."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._label = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def _file_name(self, signature: Any, codegen: Any) -> str:
        arguments = [_described(kind) for kind in getattr(signature, "args", signature)]
        processor = codegen.magic_tuple()
        key = repr([code_digest(self._function), arguments, processor, _OPTIONS, _VERSIONS])
        return f"{self._label}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own cache would also load all that it can compile, which takes a third of a second.
        rtsys.initialize(context)
        content = cache.load(self._file_name(signature, context.codegen()))
        if content is None:
            log.info("Compiling %s", self._label)
            return None
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Such code holds addresses in this process.
        if not compiled.library.has_dynamic_globals:
            cache.save(self._file_name(signature, compiled.codegen), serialize.dumps(compiled._reduce()))


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher: Any = numba.njit(**_OPTIONS, **options)(function)
    # Left alone, numba compiles a function again for every constant that another kernel passes it.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(numba.types.unliteral, args)), kws)
    return dispatcher


def kernel(function: Callable[..., Any]) -> Any:
    """For a function that Python calls. It cannot allocate, which spares it reference counts: callers give it room."""
    dispatcher = _compiled(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def inner(function: Callable[..., Any]) -> Any:
    """For a function that only kernels call."""
    return _compiled(function, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def as_pointer(function: Any, *example: Any) -> Any:
    """A kernel, for arguments like these, as a value that other kernels can take and call.

    Called by name, it would be optimised all over again within every kernel above it.
    """
    signature = tuple(map(numba.typeof, example))
    # Only then can numba pass a function as a value. Threads that did this at once would each load a part.
    with global_compiler_lock:
        function.targetctx.refresh()
    function.compile(signature)
    return numba.types.CompileResultWAP(function.overloads[signature])
