"""Loading or compiling the kernels in the background, in the order in which a person needs them."""

import threading

from treewright.building.builder import Builder
from treewright.data.examples import example
from treewright.errors import collecting


def _rehearse() -> None:
    with collecting():
        builder = Builder(example("credit").head(100), "class", n_jobs=1)
        builder.performance()
        builder.split(builder.candidates()["column"][0])
        builder.grow(max_leaf_nodes=4)


def warm_up() -> None:
    """Begin. Commands go on meanwhile, and wait only for the kernels that they need."""
    threading.Thread(target=_rehearse, daemon=True).start()
