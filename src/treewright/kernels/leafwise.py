"""Growing a boosted tree, its best leaf first, by the searches and the routing of every tree."""

from typing import NamedTuple

import numpy as np

from treewright.arrays import Array
from treewright.kernels.coarse import (
    BINS,
    BLANK,
    END,
    PER_WORD,
    RARE,
    START,
    WORD_SIZE,
    Coded,
    Shards,
    advance,
    histograms,
    tabulate,
)
from treewright.kernels.groups import Bench, find_groups
from treewright.kernels.install import Keys, install
from treewright.kernels.jit import helper, inline, kernel
from treewright.kernels.route import branch_of
from treewright.kernels.scan import NOTHING, find_thresholds
from treewright.kernels.shape import narrow
from treewright.kernels.tables import FOUND, Rules, Tables
from treewright.model.nodes import MEAN, WEIGHT


class Terms(NamedTuple):
    """What holds for every tree."""

    rules: Rules
    guides: Array
    directions: Array
    most_nodes: int
    most_keys: int
    """For one split."""
    max_depth: int
    min_split: float
    min_gain: float
    light: int
    """The most rows of a split that is not handed back, to be shared among threads."""


class Sprout(NamedTuple):
    """A growing tree, and what it might do next."""

    records: Array
    stats: Array
    limits: Array
    keys: Keys
    units: Array
    """What 1 stands for in each of a pair's numbers."""
    offered: Array
    """Lines of marks on the columns that may be chosen. Nodes take the lines in turn."""
    gains: Array
    """Each column's gain at the newest nodes, by the parity of their numbers."""
    contest: Array
    """Each leaf's best gain, in the second half. Place `i` has the larger of `2i` and `2i + 1`."""
    columns: Array
    """Each leaf's best column."""
    sides: Array
    """The branch of each bin at the newest split."""


class Desk(NamedTuple):
    """One thread's room to search one column at one node."""

    tables: Tables
    found: Array
    branch: Array
    bench: Bench
    summed: Array
    seen: Array

    @staticmethod
    def empty() -> Desk:
        """Allocate the room."""
        node, column, at, cells, width = np.array([[0], [0], [0], [BINS], [3]], np.int64)
        tables = Tables(node, column, at, cells, width, np.zeros((3, BINS + 2)), np.empty(BINS))
        summed, seen = np.empty(WORD_SIZE, np.int64), np.empty(BINS, np.int64)
        found, branch = np.empty(1, FOUND), np.empty(BINS, np.int32)
        return Desk(tables, found, branch, Bench.of(tables), summed, seen)


@inline
def _may_grow(terms: Terms, tree: Sprout, node: int) -> bool:
    shallow = tree.records[node]["depth"] < terms.max_depth
    return bool(shallow & (tree.stats[node, WEIGHT] >= terms.min_split))


@inline
def _search(
    coded: Coded, own: Array, terms: Terms, units: Array, limits: Array, desk: Desk, cells: int
) -> None:
    """Search the column on the desk, given its histogram. So many `cells` get their branches."""
    tables, rules, guides, branch = desk.tables, terms.rules, terms.guides, desk.branch
    tabulate(coded, own, units, tables, desk.seen)
    if guides[tables.column[0]]["nominal"]:
        find_groups(tables, rules, desk.found, branch, desk.bench)
    else:
        find_thresholds(tables, rules, guides, limits, desk.found, branch[:cells], desk.bench.gains)


@kernel
def survey(
    coded: Coded, shards: Shards, terms: Terms, tree: Sprout, desk: Desk, n_nodes: int, words: Array
) -> None:
    """Note the gain of the columns in some words, at the newest nodes."""
    for node in range(max(n_nodes - 2, 0), n_nodes):
        offered, gains = tree.offered[node % len(tree.offered)], tree.gains[node & 1]
        for word in words[: len(words) * _may_grow(terms, tree, node)]:
            summed = False
            for column in range(PER_WORD * word, min(PER_WORD * (word + 1), len(gains))):
                gains[column], desk.tables.column[0] = NOTHING, column
                if offered[column]:
                    if not summed:
                        histograms(coded, shards, node, word, desk.summed)
                    summed, own = True, desk.summed[column % PER_WORD * 2 * BINS :]
                    _search(coded, own, terms, tree.units, tree.limits[node:], desk, 0)
                    gains[column] = desk.found[0]["gain"]


@helper
def _enter(contest: Array, node: int, gain: float) -> None:
    place = len(contest) // 2 + node
    contest[place] = gain
    while place > 1:
        place >>= 1
        contest[place] = max(contest[2 * place], contest[2 * place + 1])


@inline
def _best_leaf(terms: Terms, tree: Sprout, n_nodes: int) -> int:
    """Enter the newest nodes, and take out the first of the best leaves. -1 is none."""
    for node in range(max(n_nodes - 2, 0), n_nodes):
        gains, best = tree.gains[node & 1], 0
        for column in range(len(gains)):
            best = column if gains[column] > gains[best] else best
        if _may_grow(terms, tree, node) and gains[best] >= terms.min_gain:
            tree.columns[node] = best
            _enter(tree.contest, node, gains[best])
    if tree.contest[1] <= 0:
        return -1
    place, half = 1, len(tree.contest) // 2
    while place < half:
        place = 2 * place + (tree.contest[2 * place] < tree.contest[2 * place + 1])
    _enter(tree.contest, place - half, 0.0)
    return place - half


@inline
def _install(
    coded: Coded, terms: Terms, tree: Sprout, desk: Desk, node: int, n_nodes: int, n_keys: int
) -> tuple[int, int]:
    """Give a node the split on the desk, in values rather than bins. Return the new counts."""
    tables, column = desk.tables, tree.columns[node]
    for cell in range(tables.cells[0]):
        tables.values[cell] = coded.values[column, desk.seen[cell]]
    guide, cut, last = terms.guides[column], desk.found[0]["cut"], tables.cells[0] - 1
    if guide["levels"] >= BLANK and not guide["nominal"] and cut > 0:
        tables.values[cut] = tables.values[cut - 1] + 1  # the next level is in the next bin
    pooled = guide["nominal"] and desk.seen[last] == RARE
    ids, every_level = desk.seen[:1], column < 0  # a constant would compile another version
    ids[0] = node
    counts = install(
        tables,
        desk.found,
        desk.branch,
        terms.guides,
        terms.rules.missing,
        every_level,
        ids,
        tree.records,
        tree.keys,
        n_nodes,
        n_keys,
    )
    split = tree.records[node]
    if pooled and split["n_keys"] > 0:  # that cell stands for whatever is not listed
        split["n_keys"], split["rest"] = split["n_keys"] - 1, desk.branch[last]
    return counts


@inline
def _divide(coded: Coded, own: Array, tree: Sprout, parent: int) -> None:
    """Route the bins of a node that was split, and total them into its children."""
    node, keys = tree.records[parent], tree.keys
    weight, amount, right_weight, right_amount = 0, 0, 0, 0
    for code in range(BINS):
        if own[2 * code] > 0:
            side = branch_of(node, keys.keys, keys.targets, coded.values[node["column"], code])
            tree.sides[code] = side
            weight, amount = weight + own[2 * code], amount + own[2 * code + 1]
            right_weight += side * own[2 * code]
            right_amount += side * own[2 * code + 1]
    for b in range(2):
        total = (right_weight if b else weight - right_weight) * tree.units[0]
        tree.stats[node["first"] + b, WEIGHT] = total
        tree.stats[node["first"] + b, MEAN] = (
            (right_amount if b else amount - right_amount) * tree.units[1] / total
        )


@kernel
def proceed(
    coded: Coded,
    shards: Shards,
    terms: Terms,
    tree: Sprout,
    desk: Desk,
    n_nodes: int,
    n_keys: int,
    words: Array,
) -> tuple[int, int, int, bool]:
    """Split leaves, once the newest are surveyed. Return the counts of nodes and keys.

    With them come the node whose rows are left to divide, or -1, and whether to go on after that.
    """
    while True:
        node = _best_leaf(terms, tree, n_nodes)
        if node < 0:
            return n_nodes, n_keys, -1, False
        column = tree.columns[node]
        histograms(coded, shards, node, column // PER_WORD, desk.summed)
        own, desk.tables.column[0] = desk.summed[column % PER_WORD * 2 * BINS :], column
        _search(coded, own, terms, tree.units, tree.limits[node:], desk, BINS)
        n_nodes, n_keys = _install(coded, terms, tree, desk, node, n_nodes, n_keys)
        _divide(coded, own, tree, node)
        narrow(
            tree.records, tree.stats[:, MEAN], terms.directions, n_nodes - 2, n_nodes, tree.limits
        )
        more, rows = n_nodes < terms.most_nodes, 0
        for shard in range(len(shards.runs)):
            rows += shards.runs[shard, node, END] - shards.runs[shard, node, START]
        cramped = n_nodes + 2 > len(tree.records) or n_keys + terms.most_keys > len(tree.keys.keys)
        if not more or cramped or rows > terms.light:
            return n_nodes, n_keys, node, more
        for shard in range(len(shards.runs)):
            advance(coded, shards, shard, tree.records, node, tree.sides, more)
        survey(coded, shards, terms, tree, desk, n_nodes, words)
