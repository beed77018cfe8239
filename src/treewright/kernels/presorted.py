"""Tables from columns that are sorted once and kept in order as nodes divide.

A node's entries lie together, column after column. An entry holds the rank of a value in its
upper half, and the position of its piece within the node in its lower half.
"""

from treewright.arrays import Array
from treewright.kernels.divide import Pieces
from treewright.kernels.jit import inline, kernel
from treewright.kernels.machine import choose, unsigned
from treewright.kernels.matrix import locate, read_ahead, value_at
from treewright.kernels.sort import BLANK_KEY, Sorter, key_of, sort
from treewright.kernels.tables import Tables
from treewright.model.nodes import MEAN, SPREAD

POSITION = 0xFFFFFFFF
BLANK_RANK = 0x7FFFFFFF


@inline
def _run(starts: Array, node: int, column: int, columns: int) -> slice:
    size = starts[node + 1] - starts[node]
    first = starts[node] * columns + column * size
    return slice(first, first + size)


@kernel
def sort_columns(
    layout: Array, rows: Array, starts: Array, first: int, last: int, entries: Array, sorter: Sorter
) -> None:
    """Sort a range of the pairs of a node and a column."""
    columns = len(layout)
    for pair in range(first, last):
        node, column = pair // columns, pair % columns
        run, own = entries[_run(starts, node, column, columns)], rows[starts[node] :]
        address, stride, stored_as = locate(layout, column)
        for i in range(len(run)):
            sorter.keys[i] = key_of(read_ahead(address, stride, stored_as, own, i))
            sorter.items[i] = i
        sort(sorter, len(run))
        rank, previous = 0, sorter.keys[0]
        for i in range(len(run)):
            key = sorter.keys[i]
            rank += key != previous
            run[i], previous = (
                choose(key == BLANK_KEY, BLANK_RANK, rank) << 32 | sorter.items[i],
                key,
            )


@inline
def _accumulate(
    run: Array,
    y: Array,
    weight: Array,
    classify: bool,
    a: float,
    b: float,
    sums: Array,
    at: int,
    s: int,
) -> int:
    """Total the weight, and at `s` either classes `a` and `b` or the moments about `a`."""
    weights, firsts, seconds = sums[0, at:], sums[s, at:], sums[s + 1, at:]
    total, first, second = 0.0, 0.0, 0.0
    weights[0], firsts[0], seconds[0] = 0.0, 0.0, 0.0
    cell, previous = 0, -1
    for i in range(len(run)):
        rank, piece = run[i] >> 32, unsigned(run[i] & POSITION)
        cell += rank != previous
        previous, w = rank, weight[piece]
        total += w
        if classify:
            first += w * (y[piece] == a)
            second += w * (y[piece] == b)
        else:
            first += w * (y[piece] - a)
            second += w * (y[piece] - a) * (y[piece] - a)
        weights[unsigned(cell)], firsts[unsigned(cell)], seconds[unsigned(cell)] = (
            total,
            first,
            second,
        )
    return cell


@inline
def note_present(stats: Array, node: int, present: Array) -> int:
    """List the classes that a node has, and return their number."""
    classes = 0
    for k in range(stats.shape[1] - 1):
        present[classes] = k
        classes += stats[node, k + 1] > 0
    return classes


@inline
def fill_table(
    run: Array,
    y: Array,
    weight: Array,
    centre: float,
    classes: int,
    present: Array,
    tables: Tables,
    t: int,
) -> None:
    """Give a table a cell for each distinct value of a sorted run. A number has no `classes`."""
    sums, at, cells, width = tables.sums, tables.at[t], 0, classes + 1
    for pair in range(0, classes, 2):
        k = max(min(pair, classes - 2), 0)
        cells = _accumulate(run, y, weight, True, present[k], present[k + 1], sums, at, k + 1)
    if classes == 0:
        cells, width = _accumulate(run, y, weight, False, centre, 0.0, sums, at, 1), 3
    if run[len(run) - 1] >> 32 == BLANK_RANK:
        cells -= 1
    else:
        for s in range(width):
            sums[s, at + cells + 1] = sums[s, at + cells]
    tables.cells[t], tables.width[t] = cells, width


@kernel
def tabulate(
    entries: Array,
    pieces: Pieces,
    starts: Array,
    stats: Array,
    classify: bool,
    layout: Array,
    tables: Tables,
    present: Array,
) -> None:
    """Fill tables with a cell for each distinct value. Classes absent from a node are left out."""
    last_node, classes = -1, 0
    for t in range(len(tables.node)):
        node, column = tables.node[t], tables.column[t]
        run = entries[_run(starts, node, column, len(layout))]
        y, weight = pieces.y[starts[node] :], pieces.weight[starts[node] :]
        if classify and node != last_node:
            last_node, classes = node, note_present(stats, node, present)
        fill_table(run, y, weight, stats[node, MEAN], classes, present, tables, t)
        if len(tables.values) > 0:
            cell, previous = tables.at[t] - 1, -1
            for entry in run:
                cell += entry >> 32 != previous
                previous, row = entry >> 32, pieces.rows[starts[node] + (entry & POSITION)]
                tables.values[cell] = value_at(layout, column, row) + 0.0


@inline
def _deal_in_two(
    run: Array, goes: Array, lands: Array, to: Array, left: int, right: int, discard: int
) -> None:
    """Deal out the usual case, two branches and no spread pieces, with the cursors in registers."""
    left_step, right_step = int(left >= 0), int(right >= 0)
    left, right = choose(left >= 0, left, discard), choose(right >= 0, right, discard)
    for i in range(len(run)):
        piece = unsigned(run[i] & POSITION)
        goes_right = goes[piece] != 0
        to[unsigned(choose(goes_right, right, left))] = run[i] & ~POSITION | lands[piece]
        left += choose(goes_right, 0, left_step)
        right += choose(goes_right, right_step, 0)


@kernel
def reorder(
    records: Array,
    entries: Array,
    starts: Array,
    ids: Array,
    nodes: Array,
    first: int,
    last: int,
    columns: int,
    branch: Array,
    moved: Array,
    places: Array,
    sizes: Array,
    to: Array,
    discard: int,
    cursors: Array,
) -> None:
    """Deal a range of the pairs of a divided node and a column out to the children, in order."""
    for pair in range(first, last):
        index, column = nodes[pair // columns], pair % columns
        node, run = records[ids[index]], entries[_run(starts, index, column, columns)]
        goes, lands = branch[starts[index] :], moved[starts[index] :]
        wanted = False
        for b in range(node["branches"]):
            place, size = places[node["first"] + b], sizes[node["first"] + b]
            cursors[b] = place * columns + column * size if place >= 0 else -1
            wanted |= place >= 0
        if (
            wanted
            and node["branches"] == 2
            and sizes[node["first"]] + sizes[node["first"] + 1] == len(run)
        ):
            _deal_in_two(run, goes, lands, to, cursors[0], cursors[1], discard)
            continue
        for i in range(len(run) if wanted else 0):
            piece = unsigned(run[i] & POSITION)
            entry, b = run[i] & ~POSITION | lands[piece], goes[piece]
            if b == SPREAD:
                for each in range(node["branches"]):
                    if cursors[each] >= 0:
                        to[cursors[each]] = entry
                        cursors[each] += 1
            else:
                cursor = cursors[unsigned(b)]
                to[unsigned(choose(cursor >= 0, cursor, discard))] = entry
                cursors[unsigned(b)] = cursor + (cursor >= 0)
