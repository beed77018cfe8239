"""How one tree differs from the one before it."""

from typing import NamedTuple

from treewright.export.sentences import sentence
from treewright.export.text import branch_texts
from treewright.export.words import label
from treewright.model.paths import path_to
from treewright.model.split import Split
from treewright.tree import Tree


class Change(NamedTuple):
    """A node that is tested, or predicts, otherwise. Addresses and rules are the new tree's."""

    at: tuple[int, ...]
    where: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"At {self.where}: {self.before} is now {self.after}"


def _worded(tree: Tree, node: int, split: Split | None) -> str:
    if split is None:
        return f"a leaf for {label(tree.classes.tolist()[tree._decisions[node]])}"
    return f"[{' | '.join(branch_texts(split, tree.schema))}]"


def changes(old: Tree, new: Tree) -> list[Change]:
    """Return the changes from the top down. Below a test of another column, none is listed."""
    found, pairs = [], [(0, 0)]
    for was, node in pairs:
        one, other = old.split(was), new.split(node)
        if one != other or one is None:
            before, after = _worded(old, was, one), _worded(new, node, other)
            if before != after:
                at = new.nodes.address_of(node)
                where = sentence(path_to(new.nodes, new.schema, at)) if at else "the root"
                found.append(Change(at, where, before, after))
        if one and other and (one.columns, len(one.blank)) == (other.columns, len(other.blank)):
            pairs += zip(old.nodes.children(was), new.nodes.children(node), strict=True)
    return found
