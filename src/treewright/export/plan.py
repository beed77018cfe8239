"""What the executable exports share: a tree as its branches' conditions and its leaves' answers."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from treewright.arrays import Array
from treewright.errors import TreewrightError
from treewright.export.sentences import sentence
from treewright.model.committee import Committee
from treewright.model.condition import Interval, Or, Subject
from treewright.model.nodes import SPREAD, Nodes
from treewright.model.paths import Path, gathered, leaf_paths, path_to
from treewright.model.split import split_at, subject_at
from treewright.reading.spellings import TRUTHS, folded, truths_of
from treewright.schema import TIMES, Column, Schema, is_numeral, level_of

_TRUTH_WORDS = ("yes", "y", "true", "t", "no", "n", "false", "f")


class Branch(NamedTuple):
    """A child, the rows that go wholly to it, and its share of those that are spread."""

    child: int
    condition: Or
    share: float


class Fork(NamedTuple):
    """An inner node's branches, and the rows that go down several of them."""

    subject: Subject
    branches: list[Branch]
    spread: Or


class Exported:
    """A tree, in the terms that an exporter translates."""

    def __init__(
        self, nodes: Nodes, schema: Schema, held: Array | None = None, unit: float = 1.0
    ) -> None:
        """`held` are the nodes' statistics on holdout rows, and `unit` the weight of one case."""
        self.held, self.unit = held, unit
        self.nodes, self.schema, self.target = nodes, schema, schema.target
        self.columns = [schema.columns[position] for position in nodes.columns]
        self.decisions = nodes.decisions(schema.target).tolist()
        self.votes: Array = nodes.voting(schema.target).values
        """What is blended to decide a spread row."""

    @cached_property
    def paths(self) -> dict[int, Path]:
        """Each leaf's merged conditions, in the order of the leaves' numbers."""
        return leaf_paths(self.nodes, self.schema)

    def fork(self, node: int) -> Fork:
        """Return the branches of an inner node."""
        split, subject = (
            split_at(self.nodes, self.schema, node),
            subject_at(self.nodes, self.schema, node),
        )
        assert split is not None
        conditions = map(gathered, split.conditions(subject))
        branches = list(
            map(Branch, self.nodes.children(node), conditions, split.blank, strict=True)
        )
        return Fork(subject, branches, gathered(split.spread(subject)))

    def refusal(self, form: str, node: int, cause: str, remedy: str) -> TreewrightError:
        """Return the error for a node that a format cannot express."""
        where = sentence(path_to(self.nodes, self.schema, self.nodes.address_of(node)))
        return TreewrightError(
            f"{form} cannot express node {node} ({where}), which {cause}. {remedy}"
        )

    def refuse_spreading(self, form: str) -> None:
        """Refuse a tree that sends any row down several branches."""
        if self.nodes.spreads:
            raise self.refusal(
                form,
                int((self.nodes.records["blank"] == SPREAD).argmax()),
                "shares blanks among its branches",
                "Send them down the heaviest branch with tree.unspread() or --unspread, fit with "
                "missing='learn', or export 'sql' or 'python'.",
            )


class Panel:
    """A committee, as trees to export and what their leaves add."""

    def __init__(self, committee: Committee, schema: Schema) -> None:
        self.committee, self.schema, self.target = committee, schema, schema.target
        self.columns = [schema.columns[position] for position in committee.columns]
        self.trees = [
            Exported(member, committee.schema_of(index, schema))
            for index, member in enumerate(committee.members)
        ]


def fresh(name: str, taken: set[str], spelt: Callable[[str], str] = str) -> str:
    """Return a name for an output that is not taken, and take it."""
    while spelt(name) in taken:
        name = f"tree_{name}"
    taken.add(spelt(name))
    return name


def bounds(test: Interval) -> Iterator[tuple[str, float]]:
    """Yield the comparisons of an interval. Times are whole counts, so theirs are > and <=."""
    whole = isinstance(test.subject, Column) and test.subject.kind in TIMES
    if test.low == test.high and test.low is not None and not whole:
        yield "=", test.low
        return
    if test.low is not None:
        if whole:
            yield ">", -(-test.low // 1) - 1 if test.includes_low else test.low // 1
        else:
            yield ">=" if test.includes_low else ">", test.low
    if test.high is not None:
        if whole:
            yield "<=", test.high // 1 if test.includes_high else -(-test.high // 1) - 1
        else:
            yield "<=" if test.includes_high else "<", test.high


@lru_cache(64)
def is_coded(column: Column) -> bool:
    """Return whether a column's levels are all numbers, so that a table may store them so."""
    return column.kind in ("nominal", "ordered") and all(map(is_numeral, column.levels))


@lru_cache(64)
def _known(column: Column) -> frozenset[str]:
    return frozenset(column.levels)


def stands_for_its_number(column: Column, level: str) -> bool:
    """Return whether its number is read as a level. 250.1 is not 250.10, if both are levels."""
    if not is_numeral(level):
        return False
    return (plain := level_of(float(level))) == level or plain not in _known(column)


def spellings(column: Column, levels: Sequence[str]) -> list[str]:
    """Return some levels with the text that each has as a float, as beside a blank in pandas."""
    floats = (f"{level}.0" for level in levels if is_numeral(level) and "." not in level)
    return [*levels, *(text for text in floats if text not in _known(column))]


@lru_cache(64)
def loose_levels(column: Column) -> dict[str, list[str]] | None:
    """Return what a cell of each level may be once it is trimmed and in lower case.

    None is for a column that must match exactly, since it has no case, its case matters, or
    it may be stored as numbers.
    """
    levels, text = column.levels, "".join(column.levels)
    # Programs differ on the lower case of other letters, and some leave all but ASCII as they are.
    plain = all(c == c.lower() or c < "\u0100" or "\u0400" <= c < "\u0460" for c in set(text))
    distinct = len(set(map(folded, levels))) == len(levels)
    plain &= all(level == level.strip() and not is_numeral(level) for level in levels)
    if column.kind == "boolean" or text.lower() == text.upper() or not (plain and distinct):
        return None
    truths, loose = truths_of(levels), {}
    for place, level in enumerate(levels):
        alike = [word for word in _TRUTH_WORDS if truths and TRUTHS[word] == truths[place]]
        loose[level] = list(dict.fromkeys([level.lower(), level.encode().lower().decode(), *alike]))
    return loose


def loosened(column: Column, levels: Sequence[str]) -> list[str]:
    """Return what to compare a cell with for some levels, once a loose column has been tidied."""
    loose = loose_levels(column) or {}
    return [own for level in levels for own in loose.get(level, [level])]
