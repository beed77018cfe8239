"""An evaluation, and its wording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec

from treewright.errors import TreewrightError, not_among
from treewright.evaluation.results import Range, Scores
from treewright.export.words import amount, figure, label, quoted

if TYPE_CHECKING:
    import polars as pl


def _figure(value: float | None, percent: bool = False, sign: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:{sign}.1%}" if percent else figure(value, sign=sign)


def _range(ends: Range | None, percent: bool, sign: str = "") -> str:
    return "-" if ends is None else " to ".join(_figure(end, percent, sign) for end in ends)


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        yield "  ".join([first.ljust(widths[0]), *cells]).rstrip()


def _summary(scores: Scores) -> dict[str, str]:
    """Return a model's main figures in words, by their titles."""
    classify = scores.accuracy is not None
    figures = {
        "Accuracy" if classify else "RMSE": _figure(
            scores.accuracy if classify else scores.rmse, classify
        ),
        "  95% interval": _range(scores.interval, classify),
        "  against the first": _range(scores.difference, classify, "+"),
        "  on training rows": _figure(scores.training, classify),
        f"  always the {'commonest class' if classify else 'mean'}": _figure(
            scores.baseline, classify
        ),
    }
    others = {
        "Cost per row": scores.cost,
        "  always the cheapest class": scores.baseline_cost,
        "AUC": scores.auc,
        "Brier score": scores.brier,
        "MAE": scores.mae,
        "R²": scores.r2,
        "Leaves": round(scores.leaves, 1),
        "Depth": round(scores.depth, 1),
    }
    return figures | {title: _figure(value) for title, value in others.items()}


def _details(scores: Scores) -> Iterator[str]:
    if not scores.classes:
        return
    header = [
        "Actual \\ predicted",
        *(label(c.label) for c in scores.classes),
        "Precision",
        "Recall",
    ]
    body = [
        [label(c.label), *map(amount, row), _figure(c.precision, True), _figure(c.recall, True)]
        for c, row in zip(scores.classes, scores.confusion, strict=True)
    ]
    yield ""
    yield from _aligned([header, *body])
    if scores.gains:
        yield ""
        yield from _aligned(
            [
                ["Top share of rows", *(f"{g.share:.0%}" for g in scores.gains)],
                [
                    f"Share of {label(scores.positive)} found",
                    *(f"{g.gain:.0%}" for g in scores.gains),
                ],
                ["Lift", *(f"{g.lift:.2f}" for g in scores.gains)],
            ]
        )


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The scores of one or more models on the same held-out rows.

    Index it by a model's name or position. The first model's scores are also its own attributes.
    """

    target: str
    method: str
    rows: int
    models: tuple[Scores, ...]

    def __getitem__(self, which: int | str) -> Scores:
        names = [scores.name for scores in self.models]
        if isinstance(which, str) and which not in names:
            raise TreewrightError(not_among("model", which, names))
        return self.models[names.index(which) if isinstance(which, str) else which]

    def __getattr__(self, name: str) -> Any:
        if name not in Scores.__struct_fields__:
            raise AttributeError(name)
        return getattr(self.models[0], name)

    def headline(self) -> str:
        """Return the first model's main score in one sentence."""
        (title, value), (_, interval), *_, (always, baseline) = list(
            _summary(self.models[0]).items()
        )[:5]
        name = title if title.isupper() else title.lower()
        return (
            f"Held-out {name} {value} (95% interval {interval}; {self.method}); "
            f"{always.strip()}: {baseline}"
        )

    def to_table(self) -> "pl.DataFrame":
        """Return one row for each model, with every score that is a single number."""
        import polars as pl  # noqa: PLC0415

        rows = []
        for scores in self.models:
            own = msgspec.structs.asdict(scores) | dict(
                zip(("low", "high"), scores.interval, strict=True)
            )
            rows.append({k: v for k, v in own.items() if k == "name" or type(v) is float})
        return pl.DataFrame(rows)

    def __repr__(self) -> str:
        summaries = [_summary(scores) for scores in self.models]
        rows = [[title, *(summary[title] for summary in summaries)] for title in summaries[0]]
        rows = [row for row in rows if set(row[1:]) != {"-"}]
        lines = [f"{quoted(self.target)}: {self.rows:,} rows, {self.method}", ""]
        if len(self.models) > 1:
            return "\n".join([*lines, *_aligned([["", *(s.name for s in self.models)], *rows])])
        return "\n".join([*lines, *_aligned(rows), *_details(self.models[0])])
