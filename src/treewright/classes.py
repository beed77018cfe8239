"""Naming one of a target's classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treewright.arrays import Array
from treewright.errors import SettingError, not_among
from treewright.schema import Label, level_of


def class_position(label: Any, classes: Sequence[Label]) -> int | None:
    """Return where a class is, however the label is typed: 1, 1.0 and "1" are the same."""
    wanted = level_of(label.item() if isinstance(label, np.generic) else label)
    wanted = wanted.lower() if isinstance(classes[0], bool) else wanted
    return next((k for k, known in enumerate(classes) if level_of(known) == wanted), None)


def class_of_interest(totals: Array, classes: Sequence[Label], positive: Any) -> int:
    """Return the position of the class that is named, or else of the rarest."""
    rarest = len(totals) - 1 - int(np.where(totals > 0, totals, np.inf)[::-1].argmin())
    named = rarest if positive is None else class_position(positive, classes)
    if named is None:
        raise SettingError(f"positive: {not_among('class', positive, classes)}")
    return named
