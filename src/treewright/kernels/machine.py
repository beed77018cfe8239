"""The few machine-level operations that Numba's Python subset lacks."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _loader(stored: Any) -> Callable[[int], float]:
    def load(typing_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = builder.inttoptr(arguments[0], context.get_value_type(stored).as_pointer())
            return context.cast(builder, builder.load(pointer, align=1), stored, types.float64)

        return types.float64(types.int64), generate

    return cast(Callable[[int], float], intrinsic(load))


def _reinterpreter(source: Any, result: Any) -> Any:
    def reinterpret(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(result))

        return result(source), generate

    return intrinsic(reinterpret)


def _chooser() -> Any:
    def choose(typing_context: Any, condition: Any, yes: Any, no: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            chosen = builder.select(*arguments)
            chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
            return chosen

        common = typing_context.unify_types(types.unliteral(yes), types.unliteral(no))
        return common(types.boolean, common, common), generate

    return intrinsic(choose)


def _prefetcher() -> Any:
    def prefetch(typing_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
            kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
            hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
            builder.call(hint, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])
            return context.get_dummy_value()

        return types.none(types.int64), generate

    return intrinsic(prefetch)


def _pair_adder() -> Any:
    def add_pair(typing_context: Any, address: Any, pair: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            wide, narrow = (ir.VectorType(ir.IntType(bits), 2) for bits in (64, 32))
            pointer = builder.inttoptr(arguments[0], wide.as_pointer())
            added = builder.sext(builder.bitcast(arguments[1], narrow), wide)
            builder.store(builder.add(builder.load(pointer, align=8), added), pointer, align=8)
            return context.get_dummy_value()

        return types.none(types.int64, types.int64), generate

    return intrinsic(add_pair)


add_pair: Callable[[int, int], None] = _pair_adder()
"""Add the two 32-bit integers in one word to the two 64-bit integers at an address, at once."""

prefetch: Callable[[int], None] = _prefetcher()
"""Start bringing an address into the cache. Any address is safe."""

load_float64 = _loader(types.float64)
load_float32 = _loader(types.float32)
load_int64 = _loader(types.int64)
load_int32 = _loader(types.int32)

bits_of: Callable[[float], int] = _reinterpreter(types.float64, types.int64)
float_of: Callable[[int], float] = _reinterpreter(types.int64, types.float64)

choose: Callable[[Any, Any, Any], Any] = _chooser()
"""`yes if condition else no` without a jump, which the processor would often mispredict."""

unsigned: Callable[[Any], int] = _reinterpreter(types.int64, types.uint64)
"""Mark an index as not negative, which spares Numba's test for counting from the end."""
