# ruff: noqa: PLC0415
"""The public `Ensemble`, and learning or loading either kind of model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from treewright.arrays import Array
from treewright.errors import SuspectColumnWarning, counted, printable, warn
from treewright.files import PathLike, contents, written
from treewright.fitted import Fitted
from treewright.model import committee_file, file
from treewright.model.committee import Committee
from treewright.schema import Schema
from treewright.settings import Settings, described
from treewright.tree import Tree

if TYPE_CHECKING:
    import polars as pl

    from treewright.data.dataset import Dataset
    from treewright.data.match import Surprises
    from treewright.ensemble.voting import Votes

OUT_OF_BAG = "out-of-bag score"

_TITLES = {"forest": "A forest", "adaboost": "AdaBoost", "boosting": "Gradient boosting"}
_MOST_SHOWN = 15


class Ensemble(Fitted["Votes"]):
    """A forest or boosted trees. It takes rows as a `Tree` does, and each member is one."""

    def __init__(
        self, committee: Committee, schema: Schema, about: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(schema, about)
        self._committee = committee

    @property
    def _model(self) -> Committee:
        return self._committee

    @property
    def method(self) -> str:
        """Which it is: "forest", "adaboost" or "boosting"."""
        return self._committee.method

    @property
    def weights(self) -> Array:
        """The factor on what each member says."""
        return self._committee.weights.copy()

    @property
    def start(self) -> Array:
        """What the members add to: one total for each class, or one for a number."""
        return self._committee.start.copy()

    @property
    def n_leaves(self) -> int:
        """The number of leaves in all the members."""
        return sum(member.n_leaves for member in self._committee.members)

    @property
    def importances(self) -> dict[str, float]:
        """Each column's share of the gain of all splits, the largest first."""
        shares = zip(self._schema.names, self._committee.importances.tolist(), strict=True)
        return dict(sorted(shares, key=lambda item: -item[1]))

    def __len__(self) -> int:
        return len(self._committee.members)

    def __getitem__(self, member: int) -> Tree:
        member = range(len(self))[member]
        about = {"member": f"{member + 1} of {len(self)}", "ensemble": self.method}
        committee = self._committee
        return Tree(committee.members[member], committee.schema_of(member, self._schema), about)

    def __iter__(self) -> Iterator[Tree]:
        return map(self.__getitem__, range(len(self)))

    def _route(
        self,
        rows: Any,
        n_jobs: int | None,
        owner: str = "the ensemble",
        surprises: "Surprises | None" = None,
    ) -> "Votes":
        from treewright.ensemble.voting import poll

        return poll(self._committee, self._schema, *self._matched(rows, n_jobs, owner, surprises))

    def predict_table(self, rows: Any, *, n_jobs: int | None = None) -> "pl.DataFrame":
        """Return each row's `prediction` and `p_<class>`."""
        from treewright.export.table import prediction_table

        return prediction_table(self._schema, self._route(rows, n_jobs), False)

    def unspread(self) -> Ensemble:
        """Return an ensemble whose trees send each blank down the heaviest branch alone."""
        from treewright.learn.surgery import unspread

        members = tuple(map(unspread, self._committee.members))
        about = {k: text for k, text in self._about.items() if k not in (file.HELD_OUT, OUT_OF_BAG)}
        return Ensemble(replace(self._committee, members=members), self._schema, about)

    def export(self, format: str, path: PathLike | None = None, **options: Any) -> Any:
        """Return the ensemble as "sql" or "onnx", and write it to any `path`."""
        from treewright.export.formats import export
        from treewright.export.plan import Panel

        return written(export(Panel(self._committee, self._schema), format, options), path)

    def to_json(self) -> str:
        return committee_file.encode(self._committee, self._schema, self._about).decode()

    def _size(self) -> str:
        return f"{counted(len(self), 'tree')}, {counted(self.n_leaves, 'leaf')}"

    def __str__(self) -> str:
        used = [(printable(name), share) for name, share in self.importances.items() if share > 0]
        width = max((len(name) for name, _ in used[:_MOST_SHOWN]), default=0)
        lines = [f"{_TITLES[self.method]}: {self._size()}"]
        if OUT_OF_BAG in self._about:
            score = float(self._about[OUT_OF_BAG])
            lines.append(
                f"Out-of-bag {f'accuracy {score:.1%}' if len(self.classes) else f'R² {score:.3f}'}"
            )
        lines += ["", "Share of the gain of all splits:"] * bool(used)
        lines += [
            f"  {name:<{width}}  {share:6.1%}  {'█' * round(30 * share / used[0][1])}".rstrip()
            for name, share in used[:_MOST_SHOWN]
        ]
        if rest := used[_MOST_SHOWN:]:
            lines.append(
                f"  and {sum(s for _, s in rest):.1%} in {counted(len(rest), 'other column')}"
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Ensemble for {self._schema.target.name!r}: {self.method}, {self._size()}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ensemble):
            return False
        own, others = (committee_file.encode(e._committee, e._schema, {}) for e in (self, other))
        return own == others

    def __hash__(self) -> int:
        return hash(self._committee.members)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self.to_json().encode(), "the pickle")


def _from_bytes(content: bytes, name: str) -> Tree | Ensemble:
    if file.format_of(content)[0] == file.ENSEMBLE_FORMAT:
        return Ensemble(*committee_file.decode(content, name))
    return Tree(*file.decode(content, name))


def load(path: PathLike) -> Tree | Ensemble:
    """Read a model that `save` or `treewright fit -o` wrote. No code in a file is ever run."""
    return _from_bytes(contents(path), str(path))


def learned(data: "Dataset", settings: Settings) -> Tree | Ensemble:
    """Learn what some settings ask for, and warn of any column that looks like an id or a leak."""
    from treewright.ensemble.fit import fit_model
    from treewright.ensemble.forest import out_of_bag_score
    from treewright.learn.suspects import committee_suspects
    from treewright.settings.ensembles import EnsembleSettings, ForestSettings

    if not isinstance(settings, EnsembleSettings):
        return Tree._learned(data, settings)
    committee, about = fit_model(data, settings), described(settings)
    assert isinstance(committee, Committee)
    for note in committee_suspects(data, settings):
        warn(note, SuspectColumnWarning)
    if isinstance(settings, ForestSettings) and settings.oob_score:
        about[OUT_OF_BAG] = f"{out_of_bag_score(committee, data, settings):.6g}"
    return Ensemble(committee, data.schema, about)
