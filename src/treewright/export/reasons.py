"""Each row's reason, in words that hold for that row."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from treewright.export.sentences import sentence
from treewright.export.words import name_of
from treewright.model.paths import path_to
from treewright.model.split import subject_at
from treewright.schema import Schema

if TYPE_CHECKING:
    from treewright.learn.predict import Arrivals


def reasons(arrivals: "Arrivals", schema: Schema) -> pl.Series:
    """Word the way of each row. One with a value that training never met gets the exact rule."""
    nodes, odd = arrivals.nodes, np.zeros(len(arrivals.rows), bool)
    for position in nodes.columns:
        column, values = schema.columns[position], arrivals.matrix.values(position, arrivals.rows)
        odd |= values >= len(column.levels) if column.levels else False
        odd |= False if column.has_blanks else values != values
    ends = arrivals.leaves.copy()
    ends[arrivals.spread] = arrivals.stops
    kinds, which = np.unique(2 * ends + odd, return_inverse=True)
    texts = []
    for node, exact in (divmod(kind, 2) for kind in kinds.tolist()):
        text = sentence(path_to(nodes, schema, nodes.address_of(node)), bool(exact))
        if not nodes.is_leaf[node]:
            cause = f"{name_of(subject_at(nodes, schema, node))} is blank or unlisted"
            text = f"{f'{text} and ' * bool(node)}{cause}, so several leaves are blended"
        texts.append(text)
    return pl.Series("reason", texts, pl.String).gather(which)
