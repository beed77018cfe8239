"""Rules as sentences and as a table."""

from collections.abc import Sequence
from typing import Any

from treewright.export.sentences import sentence
from treewright.export.words import amount, equation, label, quoted
from treewright.model.nodes import MEAN, WEIGHT, Term
from treewright.rules.rule import Rule
from treewright.schema import Schema


def outcome(rule: Rule, schema: Schema, terms: Sequence[Term]) -> Any:
    """Return a rule's class, number or equation."""
    if terms:
        return equation(list(rule.values), terms, schema)
    return schema.target.classes[int(rule.decision)] if schema.target.classes else rule.decision


def statement(rule: Rule, schema: Schema, terms: Sequence[Term] = ()) -> str:
    """Return a rule in the syntax that `parse` reads."""
    predicted = outcome(rule, schema, terms)
    text = predicted if terms else label(predicted)
    text += f" → {quoted(rule.action)}" if rule.action else ""
    return (
        f"if {sentence(rule.conditions, exact=True)} then {text}"
        if rule.conditions
        else f"otherwise {text}"
    )


def figures(rule: Rule, total: Sequence[float], classify: bool) -> dict[str, float | None]:
    """Return a rule's rows, support, confidence or mean, and lift."""
    rows, column = rule.stats[WEIGHT], 1 + int(rule.decision) if classify else MEAN
    own, usual = (
        (rule.stats[column] / (rows or 1), total[column] / total[WEIGHT])
        if classify
        else (rule.stats[MEAN], total[MEAN])
    )
    return {
        "rows": rows,
        "support": rows / total[WEIGHT],
        "confidence" if classify else "mean": own if rows else None,
        "lift": own / usual if rows and usual else None,
    }


def remark(numbers: dict[str, float | None]) -> str:
    """Return a rule's figures as a comment."""
    if not numbers["rows"]:
        return "no rows"
    rows = amount(numbers["rows"])
    parts = [f"{rows} {'row' if rows == '1' else 'rows'}", f"support {numbers['support']:.1%}"]
    parts += [f"confidence {numbers['confidence']:.1%}"] if "confidence" in numbers else []
    return ", ".join(
        parts + ([f"lift {numbers['lift']:.2f}"] if numbers["lift"] is not None else [])
    )
