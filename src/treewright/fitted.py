# ruff: noqa: PLC0415
"""What a tree and an ensemble have in common: a schema, and predicting from any table."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

from msgspec import structs

from treewright.arrays import Array
from treewright.errors import TreewrightError
from treewright.files import PathLike, written
from treewright.model.committee import Model, trees_of
from treewright.parallel import GRAIN, is_spread, thread_count
from treewright.reading.options import noted_blanks
from treewright.schema import Schema

if TYPE_CHECKING:
    from treewright.data.match import Surprises
    from treewright.ensemble.voting import Answers
    from treewright.kernels.matrix import Matrix


class Fitted[Said: "Answers"](ABC):
    """An immutable model that holds no training rows."""

    def __init__(self, schema: Schema, about: Mapping[str, str] | None) -> None:
        self._about = dict(about or {})
        blanks = noted_blanks(self._about)
        self._schema = schema if blanks == schema.blanks else structs.replace(schema, blanks=blanks)

    @property
    @abstractmethod
    def _model(self) -> Model: ...

    @abstractmethod
    def _route(
        self, rows: Any, n_jobs: int | None, owner: str = "", surprises: "Surprises | None" = None
    ) -> Said: ...

    @abstractmethod
    def to_json(self) -> str:
        """Return what `save` writes."""

    @property
    def about(self) -> dict[str, str]:
        """How the model was made: its settings, and any later steps."""
        return dict(self._about)

    def _noting(self, more: Mapping[str, str]) -> Self:
        noted = object.__new__(type(self))
        noted.__dict__ = dict(vars(self))
        Fitted.__init__(noted, self._schema, {**self._about, **more})
        return noted

    @property
    def schema(self) -> Schema:
        """The columns, with their kinds and levels, and the target."""
        return self._schema

    @cached_property
    def classes(self) -> Array:
        """The classes, in the order of the columns of `predict_proba`. Empty for numbers."""
        return self._schema.target.labels

    def _matched(
        self, rows: Any, n_jobs: int | None, owner: str, surprises: "Surprises | None"
    ) -> tuple["Matrix", int]:
        """Return some rows as the model reads them, and the threads that they are worth."""
        from treewright.data.frames import frame_of
        from treewright.data.match import match

        frame, model = frame_of(rows), self._model
        threads = thread_count(n_jobs) if frame.n_rows * 8 * len(trees_of(model)) > GRAIN else 1
        return match(frame, self._schema, model.columns, threads, owner, surprises), threads

    def _chosen(self, answers: Said) -> Array:
        return answers.predictions(self._schema)

    def _predicted(self, answers: Said) -> Array:
        predictions = self._chosen(answers)
        return self.classes.take(predictions) if len(self.classes) else predictions

    def _said(self, answers: Said, what: str) -> Array:
        return answers.values(self._schema) if what == "chances" else self._predicted(answers)

    def _answer(self, rows: Any, what: str, n_jobs: int | None, owner: str = "") -> Any:
        """Return each row's "prediction" or "chances"; for a Dask table, lazily."""
        owner = owner or f"the {type(self).__name__.lower()}"
        if not is_spread(rows):
            return self._said(self._route(rows, n_jobs, owner), what)
        from treewright.distributed.door import by_partition

        return by_partition(
            rows, lambda part: self._answer(part, what, 1, owner), what, self._schema.target
        )

    def predict(self, rows: Any, *, n_jobs: int | None = None) -> Array:
        """Return each row's class or number."""
        return cast(Array, self._answer(rows, "prediction", n_jobs))

    def predict_proba(self, rows: Any, *, n_jobs: int | None = None) -> Array:
        """Return each row's probability of each of `classes`."""
        if not len(self.classes):
            noun = type(self).__name__.lower()
            raise TreewrightError(f"This {noun} predicts numbers, not classes. Use predict.")
        return cast(Array, self._answer(rows, "chances", n_jobs))

    def save(self, path: PathLike) -> None:
        """Write the model to a JSON file that `load` reads."""
        written(self.to_json(), path)
