"""Time and memory from 1,000,000 to 10,000,000 rows: python benchmarks/scale.py (Linux only)."""

import re
from pathlib import Path

import tables
from speed import MILLION, best_time, ours


def resident(field):
    """Return this process's present (VmRSS) or peak (VmHWM) memory in megabytes."""
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(rows):
    """Print the time and the extra memory of a fit at depth 8, and return the time."""
    X, y = tables.numeric(rows)
    ours(X[:100_000], y[:100_000], max_depth=8)
    Path("/proc/self/clear_refs").write_text("5")  # start the peak afresh
    before = resident("VmRSS")
    took = best_time(lambda: ours(X, y, max_depth=8))
    extra = resident("VmHWM") - before
    print(f"{rows:,} rows: {took:.2f} s, {extra:,.0f} MB beside {X.nbytes / 1e6:,.0f} MB of input")
    return took


if __name__ == "__main__":
    small = measure(MILLION)
    print(f"{measure(10 * MILLION) / small:.1f} times the time")
