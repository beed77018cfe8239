"""Histograms of one-byte codes, for boosting.

A row brings a pair of whole numbers: its weight, and its weight times its target. Sums of those are
exact, so neither subtraction nor the number of shards can change a tree.
"""

from typing import Any, NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.machine import add_pair, prefetch, unsigned
from treewright.kernels.matrix import prefetch_item
from treewright.kernels.tables import Tables

BINS = 256
BLANK, RARE = BINS - 1, BINS - 2
PER_WORD = 4
WORD_SIZE = PER_WORD * BINS * 2
"""The numbers in the histograms of one word's columns."""

START, END, SLOT = range(3)
_AHEAD = 24
_WORTH_KEEPING = 400
"""Fewer rows are quicker to add up again than a histogram is to store."""


class Coded(NamedTuple):
    """Every training cell's bin, stored both ways, and what the bins stand for."""

    by_column: Array
    by_row: Array
    """Each row's bins, four to a word."""
    values: Array
    """A value that goes wherever all of its bin's values go."""
    used: Array
    """How many of each column's bins the search may see. Rare levels lie beyond those."""
    least: Array
    """The weight that a bin of each column needs in a node, to be seen there."""
    pairs: Array
    """Each row's two numbers, in one word."""


class Shards(NamedTuple):
    """The rows, in a part for each thread. All but the first two have a line for each part."""

    rows: Array
    spare: Array
    runs: Array
    """Where each node's rows `START` and `END`, and the `SLOT` of its histogram or -1."""
    totals: Array
    """The histograms that are kept, by slot."""
    filled: Array
    words: Array
    pairs: Array


@inline
def _add_word(address: int, word: int, pair: int) -> None:
    for k in range(PER_WORD):
        add_pair(address + 16 * (BINS * k + (word >> 8 * k & 255)), pair)


@helper
def _add_rows(coded: Coded, shards: Shards, shard: int, node: int) -> None:
    """Make a node's histogram. Rows come a block at a time, so four columns fit the cache."""
    run, words, pairs = shards.runs[shard, node], shards.words[shard], shards.pairs[shard]
    rows, totals = shards.rows[run[START] : run[END]], shards.totals[shard, run[SLOT]]
    for i in range(len(totals)):
        totals[i] = 0
    width = coded.by_row.shape[1]
    source: Any = np.int64(coded.by_row.ctypes.data)
    address: Any = np.int64(totals.ctypes.data)
    for start in range(0, len(rows), len(pairs)):
        count = min(len(pairs), len(rows) - start)
        for i in range(count):
            coming = rows[unsigned(min(start + i + _AHEAD, len(rows) - 1))] + 0
            prefetch(source + coming * width * PER_WORD)
            prefetch(source + (coming + 1) * width * PER_WORD - 1)
            prefetch_item(coded.pairs, coming)
            row = rows[unsigned(start + i)]
            pairs[i] = coded.pairs[row]
            for w in range(width):
                words[w, i] = coded.by_row[row, w]
        for w in range(width):
            own = words[w]
            for i in range(count):
                _add_word(address + 8 * WORD_SIZE * w, int(np.int64(own[i])), pairs[i])


@inline
def _partition(codes: Array, sides: Array, rows: Array, spare: Array) -> int:
    """Put the rows of the first branch first, in their order, and return how many they are."""
    left, right = 0, 0
    for i in range(len(rows)):
        row = rows[i]
        side = sides[codes[row]] + 0
        rows[unsigned(left)], spare[unsigned(right)] = row, row
        left, right = left + 1 - side, right + side
    back = rows[left:]
    for i in range(right):
        back[i] = spare[i]
    return left


@kernel
def count_root(coded: Coded, shards: Shards, shard: int, drawn: Array) -> None:
    """Give the root those of a shard's rows that are marked, and their histogram."""
    run, count = shards.runs[shard, 0], len(shards.runs)
    run[START], run[SLOT], shards.filled[shard] = len(drawn) * shard // count, 0, 1
    end = run[START]
    for row in range(end, len(drawn) * (shard + 1) // count):
        shards.rows[unsigned(end)] = row
        end += drawn[unsigned(row)]
    run[END] = end
    _add_rows(coded, shards, shard, 0)


@kernel
def advance(
    coded: Coded, shards: Shards, shard: int, records: Array, parent: int, sides: Array, more: bool
) -> None:
    """Divide a node's rows. With `more` to come, keep histograms for children with many rows."""
    runs, first = shards.runs[shard], records[parent]["first"] + 0
    start, end, slot = runs[parent, START], runs[parent, END], runs[parent, SLOT]
    codes = coded.by_column[records[parent]["column"]]
    middle = start + _partition(codes, sides, shards.rows[start:end], shards.spare[start:end])
    runs[first, START], runs[first, END], runs[first, SLOT] = start, middle, -1
    runs[first + 1, START], runs[first + 1, END], runs[first + 1, SLOT] = middle, end, -1
    free, many = shards.filled[shard], max(middle - start, end - middle) >= _WORTH_KEEPING
    if more and many and slot >= 0 and free < shards.totals.shape[1]:
        b = int(middle - start > end - middle)
        runs[first + b, SLOT], runs[first + 1 - b, SLOT], shards.filled[shard] = (
            free,
            slot,
            free + 1,
        )
        _add_rows(coded, shards, shard, first + b)
        small, large = shards.totals[shard, free], shards.totals[shard, slot]
        for at in range(len(large)):
            large[at] -= small[at]


@inline
def histograms(coded: Coded, shards: Shards, node: int, word: int, room: Array) -> None:
    """Put in `room` a node's histograms of the four columns in a word, over all shards."""
    for i in range(WORD_SIZE):
        room[i] = 0
    address: Any = np.int64(room.ctypes.data)
    for shard in range(len(shards.runs)):
        run = shards.runs[shard, node]
        if run[SLOT] >= 0:
            kept = shards.totals[shard, run[SLOT], word * WORD_SIZE :]
            for i in range(WORD_SIZE):
                room[i] += kept[i]
        else:
            for row in shards.rows[run[START] : run[END]]:
                _add_word(address, int(np.int64(coded.by_row[row, word])), coded.pairs[row])


@inline
def tabulate(coded: Coded, own: Array, units: Array, tables: Tables, seen: Array) -> None:
    """Fill one table with a cell for each bin that has rows. Squares are not known, and stay 0.

    Levels that are too light for cells of their own share the last, which is seen as `RARE`.
    """
    column = tables.column[0]
    count, least, used = 0, int(coded.least[column] / units[0]), coded.used[column]
    for code in range(used):
        seen[unsigned(count)] = code
        count += own[unsigned(2 * code)] > least
    weight, amount = 0, 0
    weights, amounts, unit, other = tables.sums[0, 1:], tables.sums[1, 1:], units[0], units[1]
    for i in range(count):
        code = seen[i]
        weight, amount = weight + own[unsigned(2 * code)], amount + own[unsigned(2 * code + 1)]
        weights[i], amounts[i] = weight * unit, amount * other
    if coded.least[column] > 0:
        all_weight, all_amount = own[2 * RARE], own[2 * RARE + 1]
        for code in range(used):
            all_weight, all_amount = all_weight + own[2 * code], all_amount + own[2 * code + 1]
        if all_weight - weight > least:
            seen[count], weight, amount = RARE, all_weight, all_amount
            weights[count], amounts[count], count = weight * unit, amount * other, count + 1
    weights[count] = (weight + own[2 * BLANK]) * unit
    amounts[count] = (amount + own[2 * BLANK + 1]) * other
    tables.cells[0] = count


@kernel
def add_steps(shards: Shards, shard: int, leaves: Array, steps: Array, scores: Array) -> None:
    """Add each leaf's step to the scores of its rows."""
    for i in range(len(leaves)):
        run = shards.runs[shard, leaves[i]]
        for row in shards.rows[run[START] : run[END]]:
            scores[row] += steps[i]
