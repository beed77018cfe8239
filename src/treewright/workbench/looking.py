"""The commands that look at a tree."""

from dataclasses import fields
from typing import Annotated, Any, Literal

from msgspec import Meta

from treewright.building import choices, outputs
from treewright.building.given import Wish, column_named, cut_as_given
from treewright.building.history import call
from treewright.building.pool import OF_THE_ROWS
from treewright.building.roles import ROLES
from treewright.building.segments import summable
from treewright.building.state import Moment
from treewright.data.match import number_in
from treewright.evaluation.price import verdict
from treewright.export.segments import intervals
from treewright.schema import level_of
from treewright.workbench import handing
from treewright.workbench.arguments import (
    Key,
    Typed,
    address_at,
    before_picking,
    form_field,
    node_at,
    settings_typed,
    wish_as_given,
)
from treewright.workbench.session import Commands, Session
from treewright.workbench.views import column as column_views
from treewright.workbench.views import rows as row_views
from treewright.workbench.views import rules as rule_views
from treewright.workbench.views import scatter as scatter_views
from treewright.workbench.views import scores, splits
from treewright.workbench.views.tree import key_of

COMMANDS = Commands(handing.COMMANDS)


_MOST_SEGMENTS = 1000


def _form(moment: Moment) -> list[dict[str, Any]]:
    """Describe the settings that one step may choose."""
    return [
        form_field(field, moment.pool.setup.settings.get(field.name, field.default))
        for field in fields(moment.pool.settings)
        if field.name not in (*OF_THE_ROWS, "n_jobs")
    ]


@COMMANDS.tells
def state(session: Session) -> dict[str, Any]:
    """Return what every part of the page shares."""
    shown: dict[str, Any] = {"revision": session.revision, "tree": None, "work": None}
    shown["desk"] = session.outside()
    builder = session.builder
    tree = builder.tree if builder else session.model
    if tree is not None:
        stats, target = tree.nodes.stats[0], tree.schema.target
        shown["tree"] = {
            "target": target.name,
            "classes": [level_of(label) for label in target.classes],
            "positive": builder._positive if builder else session.drawing.positive,
            "rows": stats[0],
            "leaves": tree.n_leaves,
            "depth": tree.depth,
            "costs": target.costs,
            "spreads": tree.nodes.spreads,
        }
    if builder is not None:
        moment = builder._moment
        shown["work"] = {
            "name": moment.pool.table.source.name,
            "columns": [
                {
                    "name": c.name,
                    "kind": c.kind,
                    "banned": c.name in builder.banned,
                }
                for c in moment.schema.columns
            ],
            "summable": [name for name in moment.pool.table.names if summable(moment, name)],
            "sets": dict(zip(ROLES, moment.sizes, strict=True)),
            "sampled": moment.counted.whole is not None,
            "editsSinceTest": builder._edits_since_test,
            "caveats": builder.caveats,
            "position": builder._position,
            "steps": len(builder._steps),
            "settings": _form(moment),
        }
    return shown


@COMMANDS.reads
def tree(
    session: Session,
    folded: frozenset[str] = frozenset(),
    unfolded: frozenset[str] = frozenset(),
    whole: bool = False,
) -> dict[str, Any]:
    """Return the visible nodes."""
    return session.drawing.visible(folded, unfolded, whole)


@COMMANDS.reads
def search(session: Session, text: str) -> list[str]:
    """Return the nodes that match some text."""
    return session.drawing.search(text)


@COMMANDS.reads
def node(session: Session, at: Key) -> dict[str, Any]:
    """Return the details of a node."""
    drawing, address = session.drawing, address_at(session, at)
    details = drawing.details(address)
    if session.builder is not None:
        stats = drawing.nodes.stats[[drawing.nodes.node_at(address)]]
        details["interval"] = intervals(stats, drawing.positive, session.builder._moment.unit)[0]
    return details


@COMMANDS.reads
def candidates(
    session: Session, at: Key, settings: Typed | None = None, text: str = ""
) -> dict[str, Any]:
    """Return a node's ranked candidates."""
    return splits.candidates(
        *node_at(session, at), settings_typed(settings), session.work._positive, text
    )


@COMMANDS.reads
def working(
    session: Session, at: Key, column: str | None = None, settings: Typed | None = None
) -> dict[str, Any]:
    """Return the arithmetic behind a split."""
    found = session.work.working(column, address_at(session, at), **settings_typed(settings))
    lines = [{"topic": own.topic, "name": own.name, "latex": own.latex} for own in found.lines]
    return {"title": found.title, "table": found.cells()[:_MOST_SEGMENTS], "lines": lines}


@COMMANDS.reads
def stability(session: Session, at: Key, settings: Typed | None = None) -> dict[str, float]:
    """Return how often each column wins over bootstrap samples."""
    return choices.stabilities(*node_at(session, at), True, settings_typed(settings))


@COMMANDS.reads
def editor(session: Session, at: Key, column: str, settings: Typed | None = None) -> dict[str, Any]:
    """Return a histogram or chips to edit a split on."""
    return column_views.editor(
        *node_at(session, at), column, settings_typed(settings), session.work._positive
    )


@COMMANDS.reads
def cut(session: Session, column: str, given: str | float) -> dict[str, Any]:
    """Read a cut that was typed or dragged, and return it as a number and as text."""
    described = column_named(session.work._moment, column)
    value = number_in(described, given)
    return {"value": value, "text": str(cut_as_given(described, value))}


@COMMANDS.reads
def preview(session: Session, at: Key, wish: Wish, settings: Typed | None = None) -> dict[str, Any]:
    """Return what a split would give."""
    moment, address = node_at(session, at)
    return splits.preview(
        moment, address, wish_as_given(moment, wish, settings), session.work._positive
    )


@COMMANDS.reads
def pairs(session: Session, at: Key) -> list[tuple[str, str]]:
    """Return pairs of columns that are worth a scatter plot."""
    return scatter_views.good_pairs(*node_at(session, at))


@COMMANDS.reads
def scatter(session: Session, at: Key, x: str, y: str) -> dict[str, Any]:
    """Return a sample of a node's rows as points."""
    return scatter_views.points(*node_at(session, at), x, y)


@COMMANDS.reads
def rows(
    session: Session,
    at: Key,
    only: bool = False,
    role: Literal["training", "holdout", "test"] | None = None,
    page: int = 0,
    rule: handing.RuleChoice | None = None,
) -> dict[str, Any]:
    """Return a page of rows."""
    opened = session.work._edits_since_test is not None
    moment, address = node_at(session, at)
    chosen = row_views.of_role(moment, role, opened)
    if rule is not None:
        chosen = rule_views.covered(
            moment, rule_views.rule_list(moment, rule.kind, rule.text), rule.place, chosen
        )
    return row_views.page(moment, chosen, address, only, page)


@COMMANDS.reads
def path(session: Session, row: Annotated[int, Meta(ge=0, lt=2**32)]) -> list[str]:
    """Return the nodes on a row's way."""
    return row_views.path(session.work._moment, row, session.work._edits_since_test is not None)


@COMMANDS.reads
def segments(
    session: Session, mean: tuple[str, ...] = (), sum: tuple[str, ...] = ()
) -> list[dict[str, Any]]:
    """Return the segments with the highest rates."""
    table = session.work.segments(mean=mean, sum=sum).head(_MOST_SEGMENTS)
    return [
        row
        | {"at": key_of(row["at"]), "prediction": session.drawing.prediction_at(tuple(row["at"]))}
        for row in table.to_dicts()
    ]


@COMMANDS.reads
def score(session: Session) -> list[dict[str, Any]]:
    """Return the headline scores."""
    builder = session.work
    return scores.by_set(builder._moment, builder._open_sets(), builder._positive, False)


@COMMANDS.reads
def performance(session: Session) -> dict[str, Any]:
    """Return scores, curves, subtrees and importances."""
    builder, moment = session.work, session.work._moment
    whole = builder._steps[before_picking(session)].state
    return {
        "sets": scores.by_set(moment, builder._open_sets(), builder._positive, True),
        "sizes": scores.sizes(moment if whole is moment.state else Moment(moment.pool, whole)),
        "importances": scores.important(moment),
        "priced": outputs.has_price(moment),
    }


@COMMANDS.reads
def price(session: Session) -> dict[str, Any]:
    """Return the tree beside a forest and boosting."""
    found = session.work.price_of_readability()
    return {"models": found.models, "verdict": verdict(found)}


@COMMANDS.reads
def history(session: Session) -> dict[str, Any]:
    """Return the steps, and the script up to the present one."""
    builder = session.work
    steps = [
        {
            "summary": step.summary,
            "leaves": step.state.tree.n_leaves,
            "code": step.edit and call(f"b.{step.edit}", step.arguments),
        }
        for step in builder._steps
    ]
    return {"steps": steps, "script": builder.script()}
