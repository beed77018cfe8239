# ruff: noqa: PLC0415
"""The public `Tree`.

Modules that load Numba or Polars are imported where they are used, so that printing a saved
tree stays quick.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from treewright.arrays import Array
from treewright.errors import SettingError, TreewrightError, counted, warn
from treewright.export.text import text
from treewright.files import PathLike, contents, written
from treewright.fitted import Fitted
from treewright.model import file
from treewright.model.file import HELD_OUT
from treewright.model.nodes import Nodes
from treewright.model.proof import Proof
from treewright.model.split import Split, split_at
from treewright.parallel import thread_count
from treewright.schema import Schema
from treewright.settings import ClassSettings, Settings, described, settings_of
from treewright.settings.declaring import require, whole

if TYPE_CHECKING:
    import polars as pl

    from treewright.data.dataset import Dataset
    from treewright.data.match import Surprises
    from treewright.learn.predict import Arrivals
    from treewright.ruleset import Rules

_MOST_DRAWN = 200


class Tree(Fitted["Arrivals"]):
    """A fitted decision tree. It is an immutable value and holds no training rows.

    Wherever rows are taken, they may be a pandas, Polars or Arrow table, a NumPy array, a list
    of dicts, or one dict. Columns are matched by name, or by position if they have no names.
    """

    def __init__(
        self,
        nodes: Nodes,
        schema: Schema,
        about: Mapping[str, str] | None = None,
        banned: tuple[str, ...] = (),
    ) -> None:
        super().__init__(schema, about)
        self._nodes, self._banned = nodes, banned
        self.proof: Proof | None = None
        """What a search for the best tree established. A file keeps it as text, in `about`."""

    @staticmethod
    def _of_settings(
        nodes: Nodes, schema: Schema, settings: Settings, proof: Proof | None = None
    ) -> Tree:
        about = described(settings) | ({"search": str(proof)} if proof else {})
        tree = Tree(nodes, schema, about, getattr(settings.start, "banned", ()))
        tree.proof = proof
        return tree

    @staticmethod
    def _learned(data: "Dataset", settings: Settings, grown: Nodes | None = None) -> Tree:
        from treewright.learn.fit import fit_and_advise

        nodes, proof = fit_and_advise(data, settings, grown)
        return Tree._of_settings(nodes, data.schema, settings, proof)._counted_on(data)

    def _counted_on(self, data: "Dataset") -> Tree:
        from treewright.learn.weights import unit_of

        about = {name: text for name, text in self._about.items() if name != file.UNIT}
        tree = Tree(self._nodes, self._schema, about | file.noted_unit(unit_of(data)), self._banned)
        tree.proof = self.proof
        return tree

    @property
    def _unit(self) -> float:
        return file.unit_in(self._about)

    @property
    def banned(self) -> tuple[str, ...]:
        """The columns that a person ruled out. They stay out when learning starts from here."""
        return self._banned

    def _after(self, nodes: Nodes, step: str) -> Tree:
        about = {
            name: text for name, text in self._about.items() if name not in (HELD_OUT, "search")
        }
        about["then"] = f"{about['then']}, {step}" if "then" in about else step
        return Tree(nodes, self._schema, about, self._banned)

    @property
    def nodes(self) -> Nodes:
        """The nodes as read-only arrays."""
        return self._nodes

    @property
    def n_nodes(self) -> int:
        """The number of nodes, leaves included."""
        return len(self._nodes)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return self._nodes.n_leaves

    @property
    def depth(self) -> int:
        """The most tests on the way to a leaf."""
        return self._nodes.depth

    @property
    def _model(self) -> Nodes:
        return self._nodes

    @cached_property
    def _decisions(self) -> Array:
        return self._nodes.decisions(self._schema.target)

    def _route(
        self,
        rows: Any,
        n_jobs: int | None,
        owner: str = "the tree",
        surprises: "Surprises | None" = None,
    ) -> "Arrivals":
        from treewright.learn.predict import route

        return route(self._nodes, *self._matched(rows, n_jobs, owner, surprises))

    def _chosen(self, answers: "Arrivals") -> Array:
        return answers.predictions(self._schema, self._decisions)

    def _said(self, answers: "Arrivals", what: str) -> Array:
        if what == "leaf":
            return self._nodes.leaf_numbers.take(answers.leaves)
        return super()._said(answers, what)

    def apply(self, rows: Any, *, n_jobs: int | None = None) -> Array:
        """Return the number of each row's leaf, as printed. A spread row gets its main leaf."""
        return cast(Array, self._answer(rows, "leaf", n_jobs))

    def predict_table(
        self, rows: Any, *, reasons: bool = False, n_jobs: int | None = None
    ) -> "pl.DataFrame":
        """Return each row's `prediction`, `p_<class>`, `leaf`, any `action`, and maybe `reason`."""
        from treewright.export.table import prediction_table

        return prediction_table(self._schema, self._route(rows, n_jobs), reasons)

    def _encoded(self, X: Any, y: Any, sample_weight: Any) -> "Dataset | None":
        from treewright.data.encode import encode_like

        if X is None:
            return None
        return encode_like(self._schema, self._nodes.columns, X, y, sample_weight)

    def recount(self, X: Any, y: Any, sample_weight: Any = None) -> Tree:
        """Return a tree with the same splits, whose counts and predictions come from other rows."""
        from treewright.learn.pruning.by_name import recounted

        data = self._encoded(X, y, sample_weight)
        tree = self._after(recounted(self._nodes, self._schema, data), "recounted")
        return tree if data is None else tree._counted_on(data)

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
    ) -> Tree:
        """Return a pruned tree.

        "reduced_error" takes held-out rows, and "pessimistic" the training rows. "mdl" needs none.
        "cost_complexity" takes `ccp_alpha`, or held-out rows to choose among `subtrees` by.
        """
        from treewright.learn.pruning.by_name import pruned

        settings = ClassSettings(ccp_alpha=ccp_alpha, ccp_risk=ccp_risk, confidence=confidence)
        data = self._encoded(X, y, sample_weight)
        return self._after(
            pruned(method, self._nodes, self._schema, data, settings), f"pruned by {method}"
        )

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

    def rules(self) -> "Rules":
        """Return one rule for each leaf."""
        from treewright.ruleset import Rules

        return Rules._of_tree(self)

    def segments(self, *, positive: Any = None) -> "pl.DataFrame":
        """Return one row for each leaf, the highest rate of a class, or highest mean, first."""
        from treewright.export.segments import positive_of, segment_table

        own = positive_of(self._nodes, self._schema, positive)
        return segment_table(self._nodes, self._schema, own, unit=self._unit)

    def drift(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, positive: Any = None
    ) -> "pl.DataFrame":
        """Compare new rows with the training rows, leaf by leaf. The sum of `psi` is the index."""
        from treewright.evaluation.drift import drift

        if sample_weight is None and self._unit != 1 and not self._schema.target.class_weight:
            warn("The training rows were weighted, and these are not. Give their weights too.")
        return drift(self._nodes, self._schema, X, y, sample_weight, positive)

    def unspread(self) -> Tree:
        """Return a tree that sends each blank down the heaviest branch, not down several."""
        from treewright.learn.surgery import unspread

        return self._after(unspread(self._nodes), "blanks sent down the heaviest branches")

    def export(self, format: str, path: PathLike | None = None, **options: Any) -> Any:
        """Return the tree in another format, as text or bytes, and write it to any `path`.

        The formats are "sql", "python", "pmml", "onnx", "svg", "dot", "mermaid", "csv" and "xlsx".
        """
        from treewright.export.formats import export
        from treewright.export.plan import Exported

        return written(
            export(Exported(self._nodes, self._schema, unit=self._unit), format, options), path
        )

    def report(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        path: PathLike | None = None,
        positive: Any = None,
        title: str | None = None,
        training: tuple[Any, ...] | None = None,
    ) -> str:
        """Return a report as one HTML page, with an evaluation on any rows that are given.

        With `training=(X, y)`, the tree is set beside a forest and boosting on those other rows.
        """
        from treewright.evaluation.price import price_on
        from treewright.report.page import tree_report

        rows, price = self._encoded(X, y, sample_weight), None
        if training is not None:
            if rows is None or not (isinstance(training, tuple) and len(training) in (2, 3)):
                raise SettingError("training must be (X, y), and needs held-out rows beside it.")
            test = X, y, sample_weight
            price = price_on(
                self._nodes, self._schema, self._banned, training, test, thread_count(None)
            )
        return written(tree_report(self, rows, price, positive, title), path)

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
        return file.encode(self._nodes, self._schema, self._about, self._banned).decode()

    @staticmethod
    def from_json(content: str) -> Tree:
        """Read what `to_json` returns."""
        return _from_bytes(content.encode(), "The text")

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        leaves = counted(self.n_leaves, "leaf")
        return f"<Tree for {self._schema.target.name!r}: {leaves}, depth {self.depth}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.to_text())

    def _repr_svg_(self) -> str:
        return str(self.export("svg", max_depth=self._nodes.depth_within(_MOST_DRAWN)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree) or self._nodes != other._nodes:
            return False
        needed = set(self._nodes.columns)
        return self._schema.trimmed(needed) == other._schema.trimmed(needed)

    def __hash__(self) -> int:
        return hash(self._nodes)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles hold the versioned file, so that they too keep opening in later releases.
        return _from_bytes, (
            file.encode(self._nodes, self._schema, self._about, self._banned),
            "the pickle",
        )


def _from_bytes(content: bytes, name: str) -> Tree:
    return Tree(*file.decode(content, name))


def load_tree(path: PathLike) -> Tree:
    """Read a file that must hold one tree."""
    return _from_bytes(contents(path), str(path))


def smallest_tree(X: Any, y: Any, sample_weight: Any = None, **settings: Any) -> Tree:
    """Return the tree with the fewest nodes that fits every row, or as many as any tree can.

    It has a branch for each value, unless `splits="binary"`. Its `proof` says if it is proven.

    >>> import treewright as tw
    >>> table = tw.example("marketing")
    >>> tw.smallest_tree(table.drop("Outcome"), table["Outcome"]).n_nodes
    8
    """
    from treewright.data.encode import encode

    chosen = settings_of({**settings, "algorithm": "smallest"}, True)
    return Tree._learned(encode(X, y, sample_weight, chosen), chosen)
