"""Machine operations that the kernels need. LLVM lowers each to whatever the processor has."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from histnet_dask.stats.compiling import inner

intrinsic: Any = extending.intrinsic
LANES = 64
_VECTOR = ir.VectorType(ir.IntType(32), LANES)


def _lanes_at(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


@intrinsic
def add_to_lanes(context: Any, table: Any, start: Any, bits: Any, weight: Any) -> Any:
    """table[start + i] += weight for each bit i of the 64 in `bits`, as one masked vector addition."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, offset, mask, amount = arguments
        place, zeros = _lanes_at(context, builder, signature, array, offset), ir.Constant(_VECTOR, None)
        spread = builder.shuffle_vector(builder.insert_element(zeros, amount, ir.IntType(32)(0)), zeros, zeros)
        added = builder.select(builder.bitcast(mask, ir.VectorType(ir.IntType(1), LANES)), spread, zeros)
        builder.store(builder.add(builder.load(place, typ=_VECTOR, align=4), added), place, align=4)

    return types.void(table, types.int64, types.uint64, types.int32), generate


@intrinsic
def take_lanes(context: Any, table: Any, target: Any, source: Any, negate: Any) -> Any:
    """The 64 counters at `target` become those at `source` plus themselves or, if `negate`, less themselves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        places = [_lanes_at(context, builder, signature, arguments[0], offset) for offset in arguments[1:3]]
        own, other = (builder.load(place, typ=_VECTOR, align=4) for place in places)
        builder.store(
            builder.add(other, builder.select(arguments[3], builder.sub(ir.Constant(_VECTOR, None), own), own)),
            places[0],
            align=4,
        )

    return types.void(table, types.int64, types.int64, types.boolean), generate


@intrinsic
def lowest_bit(context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@inner
def draw(stream: np.ndarray, below: int) -> int:
    """A random integer from 0 to below − 1. `stream` is the one uint64 of a SplitMix64 generator."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((z >> np.uint64(32)) * np.uint64(below)) >> np.uint64(32))  # type: ignore[return-value]


@inner
def shuffle(stream: np.ndarray, values: np.ndarray) -> None:
    for i in range(1, len(values)):
        j = draw(stream, i + 1)
        values[i], values[j] = values[j], values[i]


@inner
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Slice assignment, without its seconds of compile time."""
    for i in range(len(source)):
        target[i] = source[i]
