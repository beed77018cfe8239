"""Adding up what many trees say."""

from treewright.arrays import Array
from treewright.kernels.jit import kernel
from treewright.kernels.machine import unsigned
from treewright.kernels.route import descend


@kernel
def vote(
    records: Array,
    keys: Array,
    targets: Array,
    amounts: Array,
    roots: Array,
    places: Array,
    layout: Array,
    rows: Array,
    totals: Array,
    reached: Array,
    room: Array,
) -> None:
    """Add the amounts of each row's leaves to its totals, each tree's from its own place on."""
    for start in range(0, len(rows), len(reached)):
        block, own = rows[start : start + len(reached)], totals[start:]
        for tree in range(len(roots)):
            descend(records, keys, targets, layout, roots[tree], block, reached, room)
            for k in range(amounts.shape[1]):
                place = unsigned(places[tree] + k)
                for i in range(len(block)):
                    own[i, place] += amounts[unsigned(reached[i]), k]
