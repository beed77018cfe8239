"""A tree as an ONNX TreeEnsemble in doubles. It finds the leaf, and tables do the rest."""

import json
import math
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

from treewright.export.onnx_graph import ML, Graph, codes_of, tensor
from treewright.export.plan import Exported, Fork
from treewright.model.condition import InPolygon, InSet, Interval, IsBlank, NotInSet
from treewright.schema import Column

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


def _ensemble(tree: Exported, graph: Graph) -> str:
    """Add the tree, as chains of two-way tests. Return the name of each row's leaf, from 0."""
    features, rows, members = dict[str, int](), list[list[Any]](), list[float]()
    reached: list[int] = []
    waiting = [(0, [0] * 8, 0)]
    while waiting:
        node, above, place = waiting.pop()
        if tree.nodes.is_leaf[node]:
            above[place : place + 2] = len(reached), 1
            reached.append(tree.nodes.leaf_numbers[node] - 1)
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
        if len(rows) > _MOST_TESTS:
            raise tree.refusal(
                "ONNX", node, "repeats its subtrees too often", "Export 'sql' or 'python'."
            )
    rows = rows or [[0, 1, 0, 1, 0, _AT_MOST, 0.0, 0]]
    yes, yes_leaf, no, no_leaf, feature_ids, modes, cuts, blanks = map(
        list, zip(*rows, strict=True)
    )
    inputs = list(features) or [graph.value(tree.columns[0])]
    found = graph.op(
        "TreeEnsemble",
        graph.op("Concat", *inputs, axis=1),
        domain=ML,
        n_targets=1,
        tree_roots=[0],
        nodes_featureids=feature_ids,
        nodes_modes=tensor(modes, np.uint8),
        nodes_splits=tensor(cuts),
        nodes_missing_value_tracks_true=blanks,
        nodes_truenodeids=yes,
        nodes_trueleafs=yes_leaf,
        nodes_falsenodeids=no,
        nodes_falseleafs=no_leaf,
        leaf_targetids=[0] * len(reached),
        leaf_weights=tensor(reached),
        **({"membership_values": tensor(members)} if members else {}),
    )
    return graph.op("Cast", found, to=TensorProto.INT64)


def onnx(tree: Exported) -> bytes:
    """Return the model, with one input of shape (rows, 1) for each column that the tree needs."""
    tree.refuse_spreading("ONNX")
    if not tree.columns:  # a tree of one leaf still has to learn how many rows there are
        first = tree.schema.columns[0]
        tree.columns = [
            Column(first.name, first.kind, first.levels or ("-",) * (first.kind == "nominal"))
        ]
    graph, leaves, classes = Graph(tree.columns), tree.leaves, tree.target.classes
    column = _ensemble(tree, graph)
    flat = graph.constant([-1], np.int64)
    leaf, outputs = graph.op("Reshape", column, flat), []

    def output(name: str, kind: int, *shape: int) -> None:
        outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *shape]))

    if classes:
        dtype, kind = _TYPES[type(classes[0])]
        answers = graph.constant([classes[tree.decisions[own]] for own in leaves], dtype)
        output(graph.op("Gather", answers, leaf, named="prediction"), kind)
        chances = graph.constant(tree.nodes.values[leaves])
        output(
            graph.op("Gather", chances, leaf, named="probabilities"),
            TensorProto.DOUBLE,
            len(classes),
        )
    else:
        constant, *factors = (
            graph.op("Gather", graph.constant(own), column) for own in tree.votes[leaves].T
        )
        pairs = zip(factors, tree.nodes.terms, strict=True)
        total = graph.all_of(
            "Add", [constant, *(graph.op("Mul", f, graph.term(t, tree.schema)) for f, t in pairs)]
        )
        output(graph.op("Reshape", total, flat, named="prediction"), TensorProto.DOUBLE)
    output(graph.op("Add", leaf, graph.constant(1, np.int64), named="leaf"), TensorProto.INT64)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "tree", graph.inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)],
        ir_version=10,
        producer_name="Treewright",
        producer_version=version("treewright"),
    )
    helper.set_model_props(model, {"classes": json.dumps(classes)})
    return bytes(model.SerializeToString())
