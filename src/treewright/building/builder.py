"""The public `Builder`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from treewright.building import choices, edits, outputs, workfile
from treewright.building.given import Wish, granted
from treewright.building.history import Step, plain
from treewright.building.performance import Answers, sets_of, summary
from treewright.building.pool import Pool, Setup
from treewright.building.roles import HOLDOUT, ROLES, TEST, TRAINING, positions, share_or_rows
from treewright.building.segments import segments
from treewright.building.spread import CHANGED_ON_CLUSTER, SpreadPool, pool_of, table_of
from treewright.building.state import Moment, address_of
from treewright.building.timeline import Timeline
from treewright.building.working import Working
from treewright.classes import class_of_interest
from treewright.data.ids import id_columns
from treewright.errors import SettingError, closest, counted, warn
from treewright.evaluation.report import Evaluation
from treewright.export.sentences import sentence
from treewright.files import PathLike, contents, existing, written
from treewright.learn.fit import doubt
from treewright.model.nodes import WEIGHT, Address
from treewright.model.paths import path_to
from treewright.model.proof import Proof
from treewright.ruleset import Rules
from treewright.schema import Label
from treewright.settings import check_one
from treewright.tree import Tree


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(plain(given))


class Builder(Timeline):
    """Builds a tree by hand and by algorithm. In a notebook, it shows as the whole workbench.

    `table` is a table of any library, or a path. `holdout` and `test` are shares, or lists of
    rows. `start` is a tree to go on from, and `settings` are those of the estimators.

    >>> import treewright as tw
    >>> b = tw.Builder(tw.example("marketing"), target="Outcome", holdout=0, drop="Date")
    >>> rural, suburban, urban = b.split("District")
    >>> b.grow(algorithm="id3")
    >>> b.tree.n_leaves
    5
    """

    def __init__(
        self,
        table: Any,
        target: str,
        *,
        holdout: Any = 0.3,
        test: Any = 0,
        task: str | None = None,
        weight: str | None = None,
        drop: str | Sequence[str] = (),
        banned: str | Sequence[str] | None = None,
        positive: Any = None,
        start: Tree | None = None,
        **settings: Any,
    ) -> None:
        costs = settings.pop("costs", None)
        check_one("start", start)
        check_one("kinds", settings.get("kinds"))
        table = table_of(table, target, weight, settings.get("kinds"))
        setup = Setup(
            target=closest(target, table.names),
            holdout=share_or_rows("holdout", holdout, table.n_rows),
            test=share_or_rows("test", test, table.n_rows),
            task=task,
            weight=weight and closest(weight, table.names),
            drop=[closest(name, table.names) for name in _names(drop)],
            settings=plain(settings),
        )
        pool = pool_of(table, setup, costs)
        state = edits.first_state(pool, start)
        given = {} if banned is None else {"banned": _names(banned)}
        if banned is None and start is not None:
            banned = [name for name in start.banned if name in state.tree.schema.positions]
        if banned is None:  # columns that only name the rows
            rows, kinds = pool.training(state.roles), settings.get("kinds") or {}
            banned = [n for c in id_columns(rows) if (n := rows.schema.names[c]) not in kinds]
        state = edits.ban(Moment(pool, state), _names(banned), True)
        first = Step(state, "Start", arguments=given, replayable=not start)
        self._begin(pool, [first], workfile.Extras(0, positive, None))

    def _begin(self, pool: Pool, steps: list[Step], extras: workfile.Extras) -> None:
        self._widget: Any = None
        self._positive: int | None = None
        self._resume(pool, steps, extras.position, extras.edits_since_test)
        self.positive = extras.positive

    def _at(self, at: Any) -> tuple[Moment, Address, str]:
        moment = self._moment
        address = address_of(at, moment.nodes)
        return moment, address, sentence(path_to(moment.nodes, moment.schema, address))

    @property
    def tree(self) -> Tree:
        """The tree as it stands."""
        return self._moment.tree

    @property
    def banned(self) -> tuple[str, ...]:
        """The columns that no new split may use."""
        return self._moment.state.banned

    @property
    def sets(self) -> pl.Series:
        """Each row's set: "training", "holdout", "test", or "unused" without target or weight."""
        return pl.Series("set", ROLES, pl.Enum(ROLES)).gather(self._moment.roles)

    @property
    def positive(self) -> Label | None:
        """The class whose rate, lift and gains are shown; the rarest unless it is set."""
        return None if self._positive is None else self._pool.target.classes[self._positive]

    @positive.setter
    def positive(self, label: Any) -> None:
        if self._pool.classify:
            self._positive = class_of_interest(
                self._moment.counted.class_totals(), self._pool.target.classes, label
            )
            self._changed()

    def split(
        self,
        column: str | Sequence[str] | Mapping[str, float],
        *,
        at: Any = (),
        cuts: Any = None,
        groups: Any = None,
        three_way: Any = None,
        polygon: Any = None,
        rectangle: Any = None,
        line: Any = None,
        blank: int | str | None = None,
        **settings: Any,
    ) -> list[Address]:
        """Split a node, at its best split of the column unless one is given. Return its children.

        `blank` is a branch or a policy. If the node has a split, subtrees that still apply stay.
        """
        shapes = {"cuts": cuts, "groups": groups, "three_way": three_way, "polygon": polygon}
        given = plain(
            {"column": column, **shapes, "rectangle": rectangle, "line": line, "blank": blank}
        )
        with self._lock:
            moment, address, where = self._at(at)
            new = granted(moment, address, Wish(**given, settings=plain(settings)))
            filled = int(np.count_nonzero(new.stats[:, WEIGHT]))
            state = edits.split(moment, address, new.split, filled)
            summary = f"Split {where} by {' and '.join(new.split.columns)}"
            self._take(state, summary, "split", {**given, "at": address, **settings})
        return [(*address, branch) for branch in range(len(new.split.blank))]

    def grow(self, at: Any = (), *, levels: int | None = None, **settings: Any) -> Proof | None:
        """Let an algorithm learn the tree below a node, or add `levels` to its leaves.

        Hand-made splits stay. `max_depth` and `max_leaf_nodes` count from the node. A search for
        the optimal or the smallest tree returns its proof.
        """
        with self._lock:
            moment, address, where = self._at(at)
            state = edits.grow(moment, address, levels, plain(settings), proofs := list[Proof]())
            far = "" if levels is None else f" {counted(levels, 'level')}"
            summary = f"Grow{far} from {where} with {moment.settings(settings).algorithm}"
            summary += "".join(f", {'not ' * (not own.proven)}proven" for own in proofs)
            self._take(state, summary, "grow", {"at": address, "levels": levels, **settings})
        return doubt(proofs)

    def step(self, at: Any = (), **settings: Any) -> Address | None:
        """Make the next of the splits that `grow` would. Return its node, or None at the end."""
        with self._lock:
            moment, address, _ = self._at(at)
            state, made = edits.step(moment, address, plain(settings))
            if state.tree != moment.state.tree:
                summary = f"Take a step of {moment.settings(settings).algorithm}"
                self._take(state, summary, "step", {"at": address, **settings})
        return made

    def prune(self, at: Any = (), *, method: str | None = None, **settings: Any) -> None:
        """Make a node a leaf or, with a `method`, prune below it. Methods keep hand-made splits."""
        with self._lock:
            moment, address, where = self._at(at)
            method = method or ("cost_complexity" if "ccp_alpha" in settings else None)
            if method is None and settings:
                raise SettingError(f"{next(iter(settings))} needs a method to prune by. Give one.")
            if method is None:
                state, summary = edits.to_leaf(moment, address), f"Prune {where} to a leaf"
            else:
                state = edits.prune(moment, address, method, plain(settings))
                summary = f"Prune {where} by {method.replace('_', ' ')}"
            self._take(state, summary, "prune", {"at": address, "method": method, **settings})

    def decide(self, prediction: Any = None, *, at: Any = (), action: str | None = None) -> None:
        """Give a leaf its class or number, an action, or both. With neither, its rows decide."""
        with self._lock:
            moment, address, where = self._at(at)
            state = edits.decide(moment, address, plain(prediction), action)
            given = {"prediction": prediction, "at": address, "action": action}
            self._take(state, f"Decide for {where}", "decide", given)

    def note(self, text: str, *, at: Any = ()) -> None:
        """Give a node a note. Empty text takes it away."""
        with self._lock:
            moment, address, where = self._at(at)
            state = edits.note(moment, address, text)
            self._take(state, f"Note on {where}", "note", {"text": text or "", "at": address})

    def use_rules(self, text: str) -> None:
        """Put the tree of some rules, in the syntax that they print in, in place of this one."""
        text = str(text) if isinstance(text, Rules) else text
        with self._lock:
            self._take(
                edits.from_rules(self._moment, text), "Use given rules", "use_rules", {"text": text}
            )

    def _ban(self, edit: str, columns: tuple[str | Sequence[str], ...]) -> None:
        names = [name for given in columns for name in _names(given)]
        with self._lock:
            state = edits.ban(self._moment, names, edit == "ban")
            self._take(state, f"{edit.capitalize()} {', '.join(names)}", edit, {"columns": names})

    def ban(self, *columns: str | Sequence[str]) -> None:
        """Keep columns out of the candidates and of new splits. Existing splits stay."""
        self._ban("ban", columns)

    def unban(self, *columns: str | Sequence[str]) -> None:
        """Let banned columns in again."""
        self._ban("unban", columns)

    def set_costs(self, costs: Any = None) -> None:
        """Set the cost of each kind of mistake, as the setting `costs` does, or take costs away."""
        with self._lock:
            state = edits.set_costs(self._moment, costs)
            matrix = state.tree.schema.target.costs or None
            self._take(
                state, "Set costs" if matrix else "Remove costs", "set_costs", {"costs": matrix}
            )

    def move(self, rows: Any, to: str) -> None:
        """Move rows, by position or by a mask, to the "training" or the "holdout" set."""
        listed = positions("rows", rows, self._pool.table.n_rows)
        with self._lock:
            state = edits.move(self._moment, listed, to)
            summary = f"Move {counted(len(listed), 'row')} to {to}"
            self._take(state, summary, "move", {"rows": listed, "to": to})

    def candidates(
        self, at: Any = (), *, stability: bool | int = False, **settings: Any
    ) -> pl.DataFrame:
        """Return each column's best split of a node, best first, scored under every criterion.

        `stability` adds how often each wins over 50 bootstrap samples, or as many as it says.
        """
        moment = self._moment
        return choices.candidate_table(moment, address_of(at, moment.nodes), stability, settings)

    def versus_best(self, at: Any = (), **settings: Any) -> choices.Sacrifice:
        """Return what a node's split gives up against its best candidate."""
        moment, address, _ = self._at(at)
        return choices.sacrifice(moment, address, choices.present_split(moment, address), settings)

    def working(self, column: str | None = None, at: Any = (), **settings: Any) -> Working:
        """Return the arithmetic behind a column's candidate at a node, or behind its own split."""
        moment, address, _ = self._at(at)
        return choices.worked(moment, address, column, settings)

    def rows(self, at: Any = ()) -> list[int]:
        """Return the positions of the training and holdout rows that reach a node."""
        moment, address, _ = self._at(at)
        return sorted(moment.descend(moment.visible(False), address).pieces.rows.tolist())

    def segments(
        self, *, mean: str | Sequence[str] = (), sum: str | Sequence[str] = ()
    ) -> pl.DataFrame:
        """Return one row for each leaf, with the `mean` and the `sum` of any numeric columns."""
        return segments(self._moment, self._positive, _names(mean), _names(sum))

    def _open_sets(self) -> tuple[int, ...]:
        return (TRAINING, HOLDOUT) if self._edits_since_test is None else (TRAINING, HOLDOUT, TEST)

    def performance(self) -> pl.DataFrame:
        """Return the tree's scores on the training and holdout rows, and on an opened test set.

        `auc` is that of the class of interest against the rest.
        """
        moment = self._moment
        return pl.DataFrame(
            [
                {"set": name, **summary(moment, data, Answers.of(moment, data), self._positive)}
                for name, data in sets_of(moment, self._open_sets()).items()
            ]
        )

    def subtrees(self) -> pl.DataFrame:
        """Return the nested subtrees by size and error. `prune(ccp_alpha=...)` picks one."""
        return pl.DataFrame(self._moment.subtrees())

    def evaluate(self) -> Evaluation:
        """Return the full report on the holdout rows."""
        return outputs.evaluation(self._moment, HOLDOUT, self.positive)

    def price_of_readability(self) -> Evaluation:
        """Return the tree beside a forest and boosting, all scored on the holdout rows."""
        return outputs.price(self._moment, self.positive)

    def open_test(self) -> Evaluation:
        """Unseal the test set, and return the full report on it. Undo does not seal it again."""
        result = outputs.evaluation(self._moment, TEST, self.positive)
        self._edits_since_test = self._edits_since_test or 0
        self._changed()
        return result

    @property
    def caveats(self) -> list[str]:
        """Why the holdout or the test score may be too good."""
        return outputs.caveats(self._moment, self._edits_since_test)

    def export(self, format: str, path: PathLike | None = None, **options: Any) -> Any:
        """As `Tree.export`, but the segments have their holdout figures."""
        return written(outputs.exported(self._moment, self.positive, format, options), path)

    def report(
        self, path: PathLike | None = None, *, title: str | None = None, price: bool | None = None
    ) -> str:
        """Return the tree's report as HTML, with the held-out scores and the steps.

        It has the `price` of readability if that is quick to find, unless told otherwise.
        """
        steps = [step.summary for step in self._steps[1 : self._position + 1]]
        return written(
            outputs.report(
                self._moment, steps, self._edits_since_test, self.positive, title, price
            ),
            path,
        )

    def _to_bytes(self) -> bytes:
        extras = workfile.Extras(self._position, self.positive, self._edits_since_test)
        return workfile.encode(self._pool, self._steps, extras)

    def save(self, path: PathLike) -> None:
        """Write the work to a file: the sets, the notes and the whole history, but no rows."""
        source, content = self._pool.table.source.path, self._to_bytes()
        if source and Path(path).exists() and Path(source).exists() and Path(path).samefile(source):
            raise SettingError(f"{str(path)!r} is the table. Choose another name for the work.")
        written(content, path)

    @classmethod
    def _restored(cls, work: workfile.Work, table: Any, name: str) -> tuple[Self, str]:
        check_one("kinds", work.setup.settings.get("kinds"))
        table = workfile.read_as_before(work, table)
        table = table_of(
            table, work.setup.target, work.setup.weight, work.setup.settings.get("kinds")
        )
        builder, pool = cls.__new__(cls), pool_of(table, work.setup)
        steps, changed = workfile.steps_of(work, pool, name)
        if isinstance(pool, SpreadPool):
            steps, changed = pool.reopened(steps, bool(changed)), changed and CHANGED_ON_CLUSTER
        positive = work.positive if work.positive in pool.target.classes else None
        builder._begin(pool, steps, workfile.Extras(work.position, positive, work.edits_since_test))
        return builder, changed

    @classmethod
    def load(cls, path: PathLike, table: Any = None) -> Self:
        """Reopen saved work, on the file that it was made from or on a given table.

        If the table has changed, rows keep their sets and the tree is recounted, with a warning.
        """
        file = existing(path)
        work = workfile.decode(contents(file), str(path))
        table = workfile.source_of(work, file) if table is None else table
        builder, changed = cls._restored(work, table, str(path))
        if changed:
            warn(changed)
        return builder

    def __repr__(self) -> str:
        return f"<Builder at step {self._position}>\n{self.tree.to_text(max_depth=6)}"

    def _display_(self) -> Any:
        from treewright.workbench.widget import Widget  # noqa: PLC0415

        self._widget = self._widget or Widget(self)
        return self._widget

    def _repr_mimebundle_(self, **options: Any) -> Any:
        bundle, about = self._display_()._repr_mimebundle_(**options)
        return {**bundle, "text/plain": repr(self)}, about
