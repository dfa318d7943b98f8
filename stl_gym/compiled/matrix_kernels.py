"""Products of small single-precision matrices, inside compiled loops.

At a hundred rows or so, BLAS spends a third of its time repacking operands. These read them in place.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from stl_gym.compiled.jit import Pointer, at, routine

VECTOR = 8  # numbers in a SIMD register


def _tile(rows: int, vectors: int) -> Any:
    """A block of the product, ``rows`` by ``vectors`` registers, summed without leaving the registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, add, a, a_down, a_across, b, depth, width = arguments
        vector = ir.VectorType(ir.FloatType(), VECTOR)
        zeros, lane_zero = vector(None), ir.VectorType(ir.IntType(32), VECTOR)(None)

        def place(matrix: Any, row: Any, column: int) -> Any:
            offset = builder.add(builder.mul(row, width), width.type(column * VECTOR))
            return builder.bitcast(builder.gep(matrix, [offset]), vector.as_pointer())

        sums = {(i, j): cgutils.alloca_once_value(builder, zeros) for i in range(rows) for j in range(vectors)}
        with cgutils.for_range(builder, depth) as loop:
            b_row = [builder.load(place(b, loop.index, j), align=4) for j in range(vectors)]
            for i in range(rows):
                offset = builder.add(builder.mul(a_down, width.type(i)), builder.mul(a_across, loop.index))
                factor = builder.insert_element(zeros, builder.load(builder.gep(a, [offset])), width.type(0))
                factor = builder.shuffle_vector(factor, zeros, lane_zero)
                for j in range(vectors):
                    product = builder.fmul(factor, b_row[j], flags=["contract"])
                    builder.store(builder.fadd(builder.load(sums[i, j]), product, flags=["contract"]), sums[i, j])
        with builder.if_then(add):
            for (i, j), total in sums.items():
                known = builder.load(place(out, width.type(i), j), align=4)
                builder.store(builder.fadd(builder.load(total), known), total)
        for (i, j), total in sums.items():
            builder.store(builder.load(total), place(out, width.type(i), j), align=4)
        return context.get_dummy_value()

    @intrinsic
    def tile(_: Any, out: Any, add: Any, a: Any, a_down: Any, a_across: Any, b: Any, depth: Any, width: Any) -> Any:
        return types.none(out, types.boolean, a, types.intp, types.intp, b, types.intp, types.intp), generate

    return tile


_WIDE, _MIDDLE, _NARROW, _ONE_ROW = _tile(4, 3), _tile(4, 2), _tile(4, 1), _tile(1, 1)


@routine
def multiply(
    out: Pointer, add: bool, a: Pointer, a_down: int, a_across: int, b: Pointer, height: int, depth: int, width: int
) -> None:
    """Set ``out`` (height by width) to ``a @ b``, or add that to it.

    ``a[i, k]`` lies at ``i * a_down + k * a_across``, so a transpose is free. ``width`` is a multiple of `VECTOR`.
    """
    column, tiled = 0, height - height % 4
    while column < width:
        left = (width - column) // VECTOR
        vectors = 2 if left == 4 else min(left, 3)
        for row in range(0, tiled, 4):
            block = at(out, row * width + column), add, at(a, row * a_down), a_down, a_across, at(b, column)
            if vectors == 3:
                _WIDE(*block, depth, width)
            elif vectors == 2:
                _MIDDLE(*block, depth, width)
            else:
                _NARROW(*block, depth, width)
        column += vectors * VECTOR
    for row in range(tiled, height):
        for column in range(0, width, VECTOR):
            _ONE_ROW(at(out, row * width + column), add, at(a, row * a_down), 0, a_across, at(b, column), depth, width)
