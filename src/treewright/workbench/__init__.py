"""The workbench: commands over a builder, and the two ways in which a page reaches them."""

from pathlib import Path

BUNDLE = Path(__file__).with_name("static") / "workbench.js"
