# ruff: noqa: PLC0415
"""The public `Tree`.

Modules that load Numba or Polars are imported where they are used, so that printing a saved
tree stays quick.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from treewright.arrays import Array
from treewright.errors import TreewrightError, counted
from treewright.export.text import text
from treewright.files import PathLike, existing, replacing
from treewright.model import file
from treewright.model.nodes import Nodes
from treewright.model.split import Split, split_at
from treewright.parallel import GRAIN, thread_count
from treewright.schema import Schema
from treewright.settings import ClassSettings, require, whole

if TYPE_CHECKING:
    import polars as pl

    from treewright.data.dataset import Dataset
    from treewright.learn.predict import Arrivals


class Tree:
    """A fitted decision tree. It is an immutable value and holds no training rows.

    Wherever rows are taken, they may be a pandas, Polars or Arrow table, a NumPy array, a list
    of dicts, or one dict. Columns are matched by name, or by position if they have no names.
    """

    def __init__(self, nodes: Nodes, schema: Schema) -> None:
        self._nodes, self._schema = nodes, schema

    @property
    def nodes(self) -> Nodes:
        """The nodes as read-only arrays."""
        return self._nodes

    @property
    def schema(self) -> Schema:
        """The columns, with their kinds and levels, and the target."""
        return self._schema

    @property
    def n_nodes(self) -> int:
        """The number of nodes, leaves included."""
        return len(self._nodes)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(self._nodes.is_leaf.sum())

    @property
    def depth(self) -> int:
        """The most tests on the way to a leaf."""
        return int(self._nodes.records["depth"][-1])

    @cached_property
    def classes(self) -> Array:
        """The classes, in the order of the columns of `predict_proba`. Empty for numbers."""
        labels = self._schema.target.classes
        return np.array(labels, object if any(isinstance(label, str) for label in labels) else None)

    @cached_property
    def _decisions(self) -> Array:
        return self._nodes.decisions(self._schema.target)

    def _route(self, rows: Any, n_jobs: int | None, owner: str = "the tree") -> "Arrivals":
        from treewright.data.frames import frame_of
        from treewright.data.match import match
        from treewright.learn.predict import route

        frame = frame_of(rows)
        threads = thread_count(n_jobs) if frame.n_rows * 8 > GRAIN else 1
        return route(
            self._nodes, match(frame, self._schema, self._nodes.columns, threads, owner), threads
        )

    def _predicted(self, arrivals: "Arrivals") -> Array:
        predictions = arrivals.predictions(self._schema, self._decisions)
        return self.classes.take(predictions) if len(self.classes) else predictions

    def predict(self, rows: Any, *, n_jobs: int | None = None) -> Array:
        """Return each row's class or number."""
        return self._predicted(self._route(rows, n_jobs))

    def predict_proba(self, rows: Any, *, n_jobs: int | None = None) -> Array:
        """Return each row's probability of each of `classes`."""
        if not len(self.classes):
            raise TreewrightError("This tree predicts numbers, not classes. Use predict.")
        return self._route(rows, n_jobs).values(self._schema)

    def apply(self, rows: Any, *, n_jobs: int | None = None) -> Array:
        """Return the number of each row's leaf, as printed. A spread row gets its main leaf."""
        return self._nodes.leaf_numbers.take(self._route(rows, n_jobs).leaves)

    def predict_table(self, rows: Any, *, n_jobs: int | None = None) -> "pl.DataFrame":
        """Return each row's `prediction`, its probability `p_<class>` of each class, and `leaf`."""
        from treewright.export.table import prediction_table

        return prediction_table(self._schema, self._route(rows, n_jobs))

    def _encoded(self, X: Any, y: Any, sample_weight: Any) -> "Dataset | None":
        from treewright.data.encode import encode_like

        if X is None:
            return None
        return encode_like(self._schema, self._nodes.columns, X, y, sample_weight)

    def recount(self, X: Any, y: Any, sample_weight: Any = None) -> "Tree":
        """Return a tree with the same splits, whose counts and predictions come from other rows."""
        from treewright.learn.pruning.by_name import recounted

        data = self._encoded(X, y, sample_weight)
        return Tree(recounted(self._nodes, self._schema, data), self._schema)

    def prune(
        self,
        method: str,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        ccp_alpha: float | None = None,
        ccp_risk: str | None = None,
        confidence: float = ClassSettings.confidence,
    ) -> "Tree":
        """Return a pruned tree.

        "reduced_error" takes held-out rows, and "pessimistic" the training rows. "mdl" needs none.
        "cost_complexity" takes `ccp_alpha`, or held-out rows to choose among `subtrees` by.
        """
        from treewright.learn.pruning.by_name import pruned

        settings = ClassSettings(ccp_alpha=ccp_alpha, ccp_risk=ccp_risk, confidence=confidence)
        data = self._encoded(X, y, sample_weight)
        return Tree(pruned(method, self._nodes, self._schema, data, settings), self._schema)

    def subtrees(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        ccp_risk: str | None = None,
    ) -> "pl.DataFrame":
        """Return the nested subtrees of cost-complexity pruning, from the largest to one leaf.

        Each has its `ccp_alpha`, `leaves`, `training_error` and, on any rows given, `error`.
        """
        import polars as pl

        from treewright.learn.pruning.by_name import subtree_columns

        data, settings = self._encoded(X, y, sample_weight), ClassSettings(ccp_risk=ccp_risk)
        return pl.DataFrame(subtree_columns(self._nodes, self._schema, data, settings)[1])

    def split(self, node: int = 0) -> Split | None:
        """Return the split at a node of `to_table`, or None at a leaf."""
        if not 0 <= node < self.n_nodes:
            raise TreewrightError(
                f"There is no node {node}. They run from 0 to {self.n_nodes - 1}."
            )
        return split_at(self._nodes, self._schema, node)

    def to_table(self) -> "pl.DataFrame":
        """Return one row for each node, in the order in which the tree is printed."""
        from treewright.export.table import node_table

        return node_table(self._nodes, self._schema)

    def to_text(self, *, max_depth: int | None = None) -> str:
        """Return the printed tree, or its top levels."""
        if max_depth is not None:
            require("max_depth", max_depth, whole(0))
        return text(self._nodes, self._schema, max_depth)

    def to_json(self) -> str:
        """Return what `save` writes."""
        return file.encode(self._nodes, self._schema).decode()

    @staticmethod
    def from_json(content: str) -> "Tree":
        """Read what `to_json` returns."""
        return _from_bytes(content.encode(), "The text")

    def save(self, path: PathLike) -> None:
        """Write the tree to a JSON file that `load` reads."""
        content = file.encode(self._nodes, self._schema)
        with replacing(path) as stream:
            stream.write(content)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        leaves = counted(self.n_leaves, "leaf")
        return f"<Tree for {self._schema.target.name!r}: {leaves}, depth {self.depth}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.to_text())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree) or self._nodes != other._nodes:
            return False
        needed = set(self._nodes.columns)
        return self._schema.trimmed(needed) == other._schema.trimmed(needed)

    def __hash__(self) -> int:
        return hash(self._nodes)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles hold the versioned file, so that they too keep opening in later releases.
        return _from_bytes, (file.encode(self._nodes, self._schema), "the pickle")


def _from_bytes(content: bytes, name: str) -> Tree:
    return Tree(*file.decode(content, name))


def load(path: PathLike) -> Tree:
    """Read a tree that `Tree.save` or `treewright fit -o` wrote. No code in a file is ever run."""
    return _from_bytes(existing(path).read_bytes(), str(path))
