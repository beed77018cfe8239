"""A builder's steps, and moving back and forth among them."""

import threading
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

import polars as pl

from treewright.building import edits, history
from treewright.building.history import Step, plain
from treewright.building.pool import Pool
from treewright.building.state import Moment, State
from treewright.errors import SettingError
from treewright.settings import DECLARED
from treewright.settings.declaring import require, whole


class Timeline:
    """Every state that the work has been in, and the present one."""

    def _resume(
        self, pool: Pool, steps: list[Step], position: int, edits_since_test: int | None
    ) -> None:
        self._lock = threading.RLock()
        self._listeners: list[Callable[[], None]] = []
        self._edits_since_test = edits_since_test
        self._pool, self._steps = pool, steps
        self._go(position)

    def _changed(self) -> None:
        for listener in self._listeners:
            listener()

    def _go(self, position: int) -> None:
        step = self._steps[position]
        if step.stale:
            step.state, step.stale, step.packed = (
                edits.recounted(self._pool, step.state),
                False,
                None,
            )
        self._position, self._moment = position, Moment(self._pool, step.state)
        self._changed()

    def _count_edit(self, edits: Iterable[str]) -> None:
        """Count a move across some edits against an opened test set. Notes change no score."""
        if self._edits_since_test is not None and set(edits) - {"note"}:
            self._edits_since_test += 1

    def _unspread(self) -> Self:
        """Return a copy to export from, whose tree sends each blank down one branch."""
        twin, state = copy(self), self._moment.state
        twin._moment = Moment(self._pool, replace(state, tree=state.tree.unspread()))
        return twin

    def _take(self, state: State, summary: str, edit: str, arguments: Mapping[str, Any]) -> None:
        # A setting of None undoes the builder's own, so it is not the same as none.
        given = {
            name: own for name, own in arguments.items() if own is not None or name in DECLARED
        }
        given = {name: value for name, value in given.items() if (name, value) != ("at", ())}
        self._steps = [*self._steps[: self._position + 1], Step(state, summary, edit, plain(given))]
        self._count_edit([edit])
        self._go(self._position + 1)

    def jump(self, step: int) -> None:
        """Go to a step of `history`. Later steps stay until the next edit."""
        require("step", step, whole(0))
        with self._lock:
            if step >= len(self._steps):
                raise SettingError(f"There is no step {step}. The last is {len(self._steps) - 1}.")
            low, high = sorted((self._position, int(step)))
            self._count_edit(own.edit for own in self._steps[low + 1 : high + 1])
            self._go(int(step))

    def undo(self) -> None:
        """Go back one step, if there is one."""
        self.jump(max(self._position - 1, 0))

    def redo(self) -> None:
        """Go forward one step, if there is one."""
        self.jump(min(self._position + 1, len(self._steps) - 1))

    def history(self) -> pl.DataFrame:
        """Return every step, with the `current` one marked."""
        rows = [
            (place, step.summary, step.state.tree.n_leaves, place == self._position)
            for place, step in enumerate(self._steps)
        ]
        return pl.DataFrame(rows, ["step", "edit", "leaves", "current"], orient="row")

    def script(self) -> str:
        """Return Python that rebuilds the tree, as `b.tree`."""
        steps = self._steps[: self._position + 1]
        return history.script(self._pool.table.source, self._pool.setup, steps)
