"""Single machine instructions that numba has no name for."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _instruction(result: Any, argument: Any, emit: Any) -> Any:
    def declare(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(context, builder, arguments[0], context.get_value_type(result))

        return result(argument), generate

    return intrinsic(declare)


def _reinterpret(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    return builder.bitcast(value, kind)


def _count_zeros(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    return builder.cttz(value, context.get_constant(types.boolean, True))


as_float = _instruction(types.float64, types.int64, _reinterpret)
as_bits = _instruction(types.int64, types.float64, _reinterpret)
lowest_bit = _instruction(types.int64, types.int64, _count_zeros)
