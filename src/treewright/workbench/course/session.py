"""The session of `treewright learn`, and its commands."""

from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from treewright.building import workfile
from treewright.building.builder import Builder
from treewright.errors import FileError, SettingError, TreewrightError, not_among
from treewright.files import contents, written
from treewright.workbench import commands, looking
from treewright.workbench.arguments import Key, address_at
from treewright.workbench.course import goals
from treewright.workbench.course.figures import SCORES, Figures, scores_at
from treewright.workbench.course.goals import CHECKS, QUESTIONS, Attempt, Record
from treewright.workbench.course.pages import Page, Span, all_pages, spans
from treewright.workbench.course.readouts import READOUTS, Readout
from treewright.workbench.course.tables import Tables, as_start, edited
from treewright.workbench.session import Commands, Session
from treewright.workbench.shelf import Shelf, key_for
from treewright.workbench.views import rows as row_views
from treewright.workbench.views.tree import key_of

COMMANDS = Commands(commands.COMMANDS)


class _Progress(Struct):
    page: str = ""
    records: dict[str, Record] = {}
    works: dict[str, bytes] = {}
    """The work file of each page that has been opened."""


class Course(Session):
    """One page at a time, each with a builder of its own. Every change is saved."""

    def __init__(self, tables: Tables, fresh: bool = False) -> None:
        super().__init__(COMMANDS)
        self.tables, self._shelf, self.unsaved = tables, Shelf(), ""
        self.pages = {own.id: own for own in all_pages() if own.goals or not tables.is_own}
        self._name, self.progress = f"{key_for(tables.digest)}.json", _Progress()
        self._figures: dict[str, Figures] = {}
        self.page: Page | None = None
        """Without one, the contents are on show."""
        if not fresh:
            with suppress(FileError, ValueError):
                saved = contents(self._shelf.home / "course" / self._name)
                self.progress = msgspec.json.decode(saved, type=_Progress)
        self.go(self.progress.page if self.progress.page in self.pages else "")

    def started(self, page: Page) -> Builder:
        """Return a page's builder as it is at first."""
        return as_start(edited(self.tables.builder(page.table), page.start))

    def present(self) -> Page:
        """Return the page, for a command that needs one."""
        if self.page is None:
            raise TreewrightError("That needs a page of the course. Open one.")
        return self.page

    @property
    def attempt(self) -> Attempt:
        """The work on the present page."""
        page = self.present()
        if page.id not in self._figures:
            self._figures[page.id] = Figures(self.tables, self.started(page))
        record = self.progress.records.setdefault(page.id, Record())
        return Attempt(self.work, self._figures[page.id], record)

    def save(self) -> None:
        """Write the progress to disk."""
        if self.page is not None:
            if self.page.readout == "kept":
                goals.keep(self.attempt)
            self.progress.works[self.page.id] = self.work._to_bytes()
        try:
            written(msgspec.json.encode(self.progress), self._shelf.folder("course") / self._name)
            self.unsaved = ""
        except FileError as error:
            self.unsaved = f"Your progress is not being saved. {error}"
        self.changed()

    def adopt(self, builder: Builder) -> None:
        """Go on with a builder."""
        self.builder = builder
        builder._listeners.append(self.save)
        self.save()

    def go(self, name: str) -> None:
        """Open a page as it was left or, without a name, the contents."""
        if name and name not in self.pages:
            raise SettingError(not_among("page", name, self.pages))
        if not name:
            self.page, self.builder, self.progress.page = None, None, ""
            self.save()
            return
        builder = self.started(self.pages[name])
        with suppress(KeyError, TreewrightError):
            work = workfile.decode(self.progress.works[name], name)
            builder = Builder._restored(work, builder._pool.table, name)[0]
        self.page, self.progress.page = self.pages[name], name
        self.adopt(builder)

    def _goal(self, place: int) -> dict[str, Any]:
        goal, attempt = self.present().goals[place], self.attempt
        asked = goal.check in QUESTIONS and place == attempt.record.reached
        return {
            "text": spans(goal.text, attempt.figures),
            "hint": spans(goal.hint, attempt.figures),
            "options": QUESTIONS[goal.check](attempt).options if asked else [],
            "visits": goal.check == "visited",
        }

    def _shown(self, page: Page) -> dict[str, Any]:
        figures, parts = self.attempt.figures, page.parts
        if page.id == "fit" and self.tables.needs_editor:
            parts = structs.replace(parts, scores=None, side="Edit split")

        def paragraphs(text: str) -> list[list[Span]]:
            return [spans(own, figures) for own in text.split("\n\n") if own.strip()]

        return {
            "id": page.id,
            "title": page.title,
            "text": paragraphs(page.text),
            "task": paragraphs(page.task),
            "parts": parts,
            "tries": [own.label for own in page.tries],
            "readout": bool(page.readout),
            "knob": page.knob,
            "goals": [self._goal(place) for place in range(len(page.goals))],
            "reached": self.attempt.record.reached,
        }

    def view(self) -> dict[str, Any]:
        """Return the contents, and the present page."""
        records, works = self.progress.records, self.progress.works
        contents = [
            {
                "id": name,
                "title": own.title,
                "exercise": bool(own.goals),
                "done": name in works and records.get(name, Record()).reached == len(own.goals),
            }
            for name, own in self.pages.items()
        ]
        page = self.page and self._shown(self.page)
        return {"contents": contents, "page": page, "unsaved": self.unsaved}


@COMMANDS.tells
def state(course: Course) -> dict[str, Any]:
    """Return what every part of the page shares."""
    with course.lock:
        return looking.state(course) | {"course": course.view()}


@COMMANDS.tells
def pulse(course: Course) -> None:
    """Let a page learn the revision."""


@COMMANDS.changes
def turn(course: Course, page: str) -> None:
    """Open a page."""
    course.go(page)


@COMMANDS.changes
def reset(course: Course) -> None:
    """Put the present page back as it was at first."""
    page = course.present()
    course.progress.records[page.id] = Record()
    course.adopt(course.started(page))


@COMMANDS.changes
def try_out(course: Course, place: Annotated[int, Meta(ge=0)]) -> None:
    """Make the edits of one of a lesson's buttons."""
    page = course.present()
    for own in page.tries[place : place + 1]:
        course.adopt(edited(course.tables.builder(page.table, own.seed), own.edits))


@COMMANDS.changes
def check(course: Course, answer: str = "") -> dict[str, str]:
    """Check the first goal that is not met yet. Return what is wrong, if anything."""
    attempt, fault = course.attempt, ""
    for goal in course.present().goals[attempt.record.reached :][:1]:
        if goal.check in CHECKS:
            fault = CHECKS[goal.check](attempt)
        elif answer not in QUESTIONS[goal.check](attempt).right:
            fault = "That is not it. Look again, or take the hint." if answer else "Choose one."
        attempt.record.reached += not fault
    course.save()
    return {"fault": fault}


@COMMANDS.changes
def visit(course: Course) -> dict[str, str]:
    """Take one step of reduced-error pruning."""
    at, said = goals.visit(course.attempt)
    return {"at": key_of(at), "said": said}


@COMMANDS.reads
def readout(course: Course, knob: str = "") -> Readout:
    """Return the page's live table."""
    page = course.present()
    knob = knob if knob in page.knob[1:] else "".join(page.knob[1:2])
    return READOUTS[page.readout](course.attempt, knob) if page.readout else []


@COMMANDS.reads
def choices(course: Course, at: Key) -> dict[str, Any]:
    """Return the columns that can split a node, with the page's scores."""
    wanted = course.present().parts.scores or []
    table = scores_at(course.work, address_at(course, at), "permutation" in wanted)
    return {"heading": [SCORES[name] for name in wanted], "rows": table["column", *wanted].rows()}


@COMMANDS.reads
def new_row(course: Course, cells: dict[str, str]) -> dict[str, Any]:
    """Return a form for a new row, and what the tree says of it."""
    return row_views.new_row(course.work._moment, cells)
