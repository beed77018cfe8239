"""Taking trees apart and putting them together. Each function returns a new tree."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from msgspec import structs

from treewright.arrays import Array
from treewright.errors import DataError, SettingError, not_among
from treewright.learn.assemble import cut_back, renumber
from treewright.model.nodes import SPREAD, Address, Nodes, Remark, Term
from treewright.model.outline import Outline, pinned
from treewright.model.split import Split
from treewright.schema import LEVELLED, Schema


def _tidied(loose: Nodes, records: Array, order: Array, keys: Array) -> Nodes:
    """Return the nodes that `renumber` kept, without the terms that none of them uses."""
    values, used = loose.values[order], np.ones(len(loose.terms), bool)
    if loose.terms:
        used = np.any(values[:, 1:], axis=0, keepdims=True)[0]
        values = np.ascontiguousarray(values[:, np.append(True, used)])
    terms = tuple(term for term, use in zip(loose.terms, used, strict=True) if use)
    arrays = records, loose.keys[keys], loose.targets[keys], loose.stats[order], values
    return pinned(Nodes(*arrays, terms, loose.remarks))


def subtree(nodes: Nodes, at: Address) -> Nodes:
    """Return a node and all that is below it."""
    node, records = nodes.node_at(at), nodes.records.copy()
    records[0], records["share"][0] = records[node], 1.0
    records, order, keys = renumber(records, np.zeros(len(nodes), bool))
    order[0] = node
    remarks = {a[len(at) :]: remark for a, remark in nodes.remarks.items() if a[: len(at)] == at}
    return _tidied(replace(nodes, remarks=remarks), records, order, keys)


def _widened(nodes: Nodes, terms: list[Term]) -> Array:
    """Return a tree's values with a factor for each of some terms, which include its own."""
    if not terms:
        return nodes.values
    values = np.zeros((len(nodes), 1 + len(terms)))
    values[:, [0, *(1 + terms.index(term) for term in nodes.terms)]] = nodes.values
    return values


def graft(nodes: Nodes, parts: Mapping[Address, Nodes]) -> Nodes:
    """Return a tree in which other trees take the place of some nodes, and of all below them."""
    trees = [nodes, *parts.values()]
    terms = sorted({term for tree in trees for term in tree.terms})
    records, keys, targets, stats = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("records", "keys", "targets", "stats")
    )
    values = np.concatenate([_widened(tree, terms) for tree in trees])
    remarks = {a: r for a, r in nodes.remarks.items() if not any(a[: len(p)] == p for p in parts)}
    root, first_key = len(nodes), len(nodes.keys)
    for at, part in parts.items():
        records["first"][root : root + len(part)] += root
        records["keys_at"][root : root + len(part)] += first_key
        node = nodes.node_at(at)
        records["share"][root] = records["share"][node]
        for array in (records, stats, values):
            array[node] = array[root]
        remarks |= {(*at, *address): remark for address, remark in part.remarks.items()}
        root, first_key = root + len(part), first_key + len(part.keys)
    loose = Nodes(
        records.astype(nodes.records.dtype), keys, targets, stats, values, tuple(terms), remarks
    )
    return _tidied(loose, *renumber(loose.records, np.zeros(len(records), bool)))


def with_remark(nodes: Nodes, at: Address, remark: Remark) -> Nodes:
    """Return a tree with another remark on one node."""
    remarks = {a: r for a, r in {**nodes.remarks, at: remark}.items() if r != Remark()}
    return pinned(replace(nodes, remarks=remarks))


def fixed_part(nodes: Nodes) -> Nodes:
    """Return what automatic steps would leave alone."""
    return cut_back(nodes, np.ones(len(nodes), bool))


def way_to(nodes: Nodes, at: Address, below: Nodes) -> Nodes:
    """Return the splits that lead to a node, then `below`. Only the leaves of `below` can grow."""
    records = nodes.records.copy()
    records["fixed"] = False
    records["fixed"][[nodes.node_at(at[:depth]) for depth in range(len(at))]] = True
    top = graft(fixed_part(replace(nodes, records=records, remarks={})), {at: below})
    records = top.records.copy()
    records["fixed"] |= ~top.is_leaf
    for depth, branch in enumerate(at):
        beside = top.children(top.node_at(at[:depth]))
        records["fixed"][[node for node in beside if node != beside[branch]]] = True
    return replace(top, records=records)


def unspread(nodes: Nodes) -> Nodes:
    """Return a tree that sends down the heaviest branch whatever it would have shared out."""
    records, targets = nodes.records.copy(), nodes.targets.copy()
    for index in np.flatnonzero(records["blank"] == SPREAD).tolist():
        node, children = records[index], nodes.children(index)
        node["blank"] = heaviest = records["share"][children].argmax()
        node["rest"] = heaviest if node["rest"] == SPREAD else node["rest"]
        own = targets[node["keys_at"] : node["keys_at"] + node["n_keys"]]
        own[own == SPREAD] = heaviest
        records["share"][children] = np.arange(len(children)) == heaviest
    return replace(nodes, records=records, targets=targets)


def check_order(split: Split, schema: Schema) -> None:
    """Refuse a split that a monotone constraint could not be kept across."""
    for column in (c for c in schema.columns if c.monotone and c.name in split.columns):
        sides = list(split.branches)
        if split.levels:
            branch_of = dict(zip(split.levels, sides, strict=False))
            sides = [branch_of.get(level, -1) for level in column.levels]
        changes = [side for place, side in enumerate(sides) if sides[place - 1 : place] != [side]]
        if split.column is None or changes not in ([0], [0, 1]):
            raise SettingError(
                f"monotonic_cst binds {column.name!r}, so it can only be split at one cut. "
                "Use one cut, or lift the constraint."
            )


def _check_column(name: str, earlier: Schema, schema: Schema) -> None:
    if name not in schema.names:
        raise DataError(f"The tree tests {name!r}. {not_among('column', name, schema.names)}")
    was, now = (s.columns[s.positions[name]].kind for s in (earlier, schema))
    if was != now and not {was, now} <= LEVELLED:
        raise DataError(
            f"The tree tests {name!r} as {was}, but it is now {now}. Correct it, or set its kind."
        )


def rehomed(outline: Outline, earlier: Schema, schema: Schema) -> Nodes:
    """Return a tree's splits, with no rows counted, for rows that were encoded by another schema.

    A decision for a class that the rows lack is dropped.
    """
    classes, splits = schema.target.classes, list(filter(None, outline.splits))
    for name in dict.fromkeys(name for split in splits for name in split.columns):
        _check_column(name, earlier, schema)
    for split in splits if schema.directions is not None else ():
        check_order(split, schema)
    remarks = {}
    for address, remark in outline.remarks.items():
        fits = remark.decision in classes if classes else not earlier.target.classes
        if (kept := remark if fits else structs.replace(remark, decision=None)) != Remark():
            remarks[address] = kept
    return outline._replace(remarks=remarks).nodes(schema)


def hand_made_part(nodes: Nodes, earlier: Schema, schema: Schema) -> Nodes | None:
    """Return the work that a person did on a tree, for other rows to grow from; None if none."""
    if not (nodes.remarks or nodes.records["fixed"][0]):
        return None
    return rehomed(Outline.of(fixed_part(nodes), earlier), earlier, schema)
