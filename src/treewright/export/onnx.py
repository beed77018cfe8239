"""A model as an ONNX TreeEnsemble in doubles. It finds the leaves, and tables do the rest."""

import json
import math
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

from treewright.arrays import Array
from treewright.export.onnx_graph import ML, Graph, codes_of, tensor
from treewright.export.plan import Exported, Fork, Panel
from treewright.model.condition import InPolygon, InSet, Interval, IsBlank, NotInSet
from treewright.schema import Column, Target

_AT_MOST, _BELOW, _MEMBER = 0, 1, 6
_MOST_TESTS = 2_000_000
_TYPES = {
    str: (object, TensorProto.STRING),
    bool: (np.bool_, TensorProto.BOOL),
    int: (np.int64, TensorProto.INT64),
    float: (np.float64, TensorProto.DOUBLE),
}


class _Test(NamedTuple):
    """A two-way test, and the child for the values that pass. Others go on to the next test."""

    mode: int
    cut: float
    members: list[float]
    child: int
    takes_blanks: bool = False


def _by_levels(column: Column, fork: Fork) -> tuple[list[_Test], int]:
    codes, tests, rest = codes_of(column), [], fork.branches[0].child
    for child, condition, _ in fork.branches:
        if any(isinstance(part, NotInSet) for part in condition.parts):
            rest = child
            continue
        listed = [
            v for p in condition.parts for v in (p.levels if isinstance(p, InSet) else [None])
        ]
        tests += [_Test(_MEMBER, 0.0, [codes[level] for level in listed], child)] * bool(listed)
    return tests, rest


def _by_ranges(fork: Fork) -> tuple[list[_Test], int]:
    tests, blank = [], fork.branches[0].child
    for child, condition, _ in fork.branches:
        for part in condition.parts:
            if isinstance(part, IsBlank):
                blank = child
            elif isinstance(part, InPolygon) and part.inside:
                tests.append(_Test(_AT_MOST, 0.5, [], child))
            elif isinstance(part, Interval) and part.high is not None:
                tests.append(
                    _Test(_AT_MOST if part.includes_high else _BELOW, part.high, [], child)
                )
            else:
                tests.append(_Test(_AT_MOST, math.inf, [], child))
    tests.sort(key=lambda test: (test.cut, -test.mode))
    children = [test.child for test in tests]
    if blank not in children:  # only a blank is not at most infinity
        return tests, blank
    own = children.index(blank)
    tests[own] = tests[own]._replace(takes_blanks=True)
    return tests[:-1], children[-1]


@dataclass
class _Chains:
    """Trees as chains of two-way tests, in the lists that the operator takes."""

    features: dict[str, int] = field(default_factory=dict)
    rows: list[list[Any]] = field(default_factory=list)
    members: list[float] = field(default_factory=list)
    reached: list[tuple[int, int]] = field(default_factory=list)
    """For each end of a chain, its tree and its leaf's place among all the trees' leaves."""


def _add_tree(tree: Exported, graph: Graph, chains: _Chains, index: int, before: int) -> None:
    features, rows, members, reached = chains.features, chains.rows, chains.members, chains.reached
    root, waiting = len(rows), [(0, [0] * 8, 0)]
    while waiting:
        node, above, place = waiting.pop()
        if tree.nodes.is_leaf[node]:
            above[place : place + 2] = len(reached), 1
            reached.append((index, before + tree.nodes.leaf_numbers[node] - 1))
            continue
        fork = tree.fork(node)
        shapes = (
            p.corners for b in fork.branches for p in b.condition.parts if isinstance(p, InPolygon)
        )
        feature = features.setdefault(graph.value(fork.subject, next(shapes, ())), len(features))
        levelled = isinstance(fork.subject, Column) and fork.subject.levels
        tests, rest = (
            _by_levels(fork.subject, fork)
            if isinstance(fork.subject, Column) and levelled
            else _by_ranges(fork)
        )
        for test in tests:
            above[place : place + 2] = len(rows), 0
            rows.append([0, 0, 0, 0, feature, test.mode, test.cut, int(test.takes_blanks)])
            members += [*test.members, math.nan] * (test.mode == _MEMBER)
            waiting.append((test.child, rows[-1], 0))
            above, place = rows[-1], 2
        waiting.append((rest, above, place))
        if len(rows) - root > _MOST_TESTS:
            raise tree.refusal(
                "ONNX", node, "repeats its subtrees too often", "Export 'sql' or 'python'."
            )
    if len(rows) == root:
        rows.append([len(reached) - 1, 1, len(reached) - 1, 1, 0, _AT_MOST, 0.0, 0])


def _leaves(trees: list[Exported], graph: Graph, any_column: Column) -> str:
    """Add some trees. Return the name of each row's leaf in each, counted through all from 0."""
    chains, roots, before = _Chains(), [], 0
    for index, tree in enumerate(trees):
        tree.refuse_spreading("ONNX")
        roots.append(len(chains.rows))
        _add_tree(tree, graph, chains, index, before)
        before += tree.nodes.n_leaves
    members, (owners, reached) = chains.members, zip(*chains.reached, strict=True)
    yes, yes_leaf, no, no_leaf, feature_ids, modes, cuts, blanks = map(
        list, zip(*chains.rows, strict=True)
    )
    inputs = list(chains.features) or [graph.value(any_column)]
    found = graph.op(
        "TreeEnsemble",
        graph.op("Concat", *inputs, axis=1),
        domain=ML,
        n_targets=len(trees),
        tree_roots=roots,
        nodes_featureids=feature_ids,
        nodes_modes=tensor(modes, np.uint8),
        nodes_splits=tensor(cuts),
        nodes_missing_value_tracks_true=blanks,
        nodes_truenodeids=yes,
        nodes_trueleafs=yes_leaf,
        nodes_falsenodeids=no,
        nodes_falseleafs=no_leaf,
        leaf_targetids=list(owners),
        leaf_weights=tensor(reached),
        **({"membership_values": tensor(members)} if members else {}),
    )
    return graph.op("Cast", found, to=TensorProto.INT64)


def _number(tree: Exported, graph: Graph, leaf: str, values: Array) -> str:
    """Return a column of the leaves' numbers or equations."""
    constant, *factors = (
        graph.op("Gather", graph.constant(own), leaf) for own in values[tree.nodes.leaves].T
    )
    pairs = zip(factors, tree.nodes.terms, strict=True)
    return graph.all_of(
        "Add", [constant, *(graph.op("Mul", f, graph.term(t, tree.schema)) for f, t in pairs)]
    )


def _totals(panel: Panel, graph: Graph, column: Column) -> str:
    """Return each row's total for each class, or its number."""
    committee, trees = panel.committee, panel.trees
    if any(tree.nodes.terms for tree in trees):
        parts = [
            _number(tree, graph, _leaves([tree], graph, column), committee.amounts(index))
            for index, tree in enumerate(trees)
        ]
        return graph.all_of("Add", [graph.constant(committee.start), *parts])
    tables = []
    for index, tree in enumerate(trees):
        own, place = committee.amounts(index)[tree.nodes.leaves], committee.place(index)
        tables.append(np.pad(own, ((0, 0), (place, len(committee.start) - place - own.shape[1]))))
    said = graph.op("Gather", graph.constant(np.concatenate(tables)), _leaves(trees, graph, column))
    total = graph.op("ReduceSum", said, graph.constant([1], np.int64), keepdims=0)
    return graph.op("Add", total, graph.constant(committee.start))


def _decision(target: Target, graph: Graph, amounts: str) -> str:
    """Return the position of the class with the most merit, which is linear in some amounts."""
    count = len(target.classes)
    start = target.merits(np.zeros((1, count)))
    if target.costs:
        amounts = graph.op("MatMul", amounts, graph.constant(target.merits(np.eye(count)) - start))
    return graph.op("ArgMax", graph.op("Add", amounts, graph.constant(start)), axis=1, keepdims=0)


def onnx(tree: Exported | Panel) -> bytes:
    """Return the model, with one input of shape (rows, 1) for each column that it needs."""
    first, target, classes = tree.schema.columns[0], tree.target, tree.target.classes
    # A tree of one leaf still has to learn how many rows there are.
    columns = tree.columns or [
        Column(first.name, first.kind, first.levels or ("-",) * (first.kind == "nominal"))
    ]
    graph, outputs = Graph(columns, tree.schema.blanks), []

    def flat(value: str) -> str:
        return graph.op("Reshape", value, graph.constant([-1], np.int64))

    def output(name: str, value: str, kind: int, *shape: int) -> None:
        named = graph.op("Identity", value, named=name)
        outputs.append(helper.make_tensor_value_info(named, kind, ["rows", *shape]))

    if isinstance(tree, Panel):
        values = totals = _totals(tree, graph, columns[0])
        if tree.committee.exponential:
            values = graph.op("Softmax", totals, axis=1)
        elif classes:
            values = graph.op("Min", totals, 1.0)
        chosen = _decision(target, graph, values if target.costs else totals) if classes else ""
    else:
        column = _leaves([tree], graph, columns[0])
        leaf = flat(column)
        if classes:
            decisions = graph.constant([tree.decisions[own] for own in tree.nodes.leaves], np.int64)
            chosen = graph.op("Gather", decisions, leaf)
            values = graph.op("Gather", graph.constant(tree.nodes.values[tree.nodes.leaves]), leaf)
        else:
            values = _number(tree, graph, column, tree.votes)
    if classes:
        dtype, kind = _TYPES[type(classes[0])]
        output("prediction", graph.op("Gather", graph.constant(classes, dtype), chosen), kind)
        output("probabilities", values, TensorProto.DOUBLE, len(classes))
    else:
        output("prediction", flat(values), TensorProto.DOUBLE)
    if isinstance(tree, Exported):
        output("leaf", graph.op("Add", leaf, graph.constant(1, np.int64)), TensorProto.INT64)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "tree", graph.inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)],
        ir_version=10,
        producer_name="Treewright",
        producer_version=version("treewright"),
    )
    helper.set_model_props(model, {"classes": json.dumps(classes)})
    return bytes(model.SerializeToString())
