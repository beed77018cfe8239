"""The notebook adapter."""

from typing import Any

import anywidget
import traitlets

from treewright.building.builder import Builder
from treewright.workbench import BUNDLE
from treewright.workbench.commands import COMMANDS
from treewright.workbench.jobs import in_job
from treewright.workbench.session import Session


class Widget(anywidget.AnyWidget):
    """The workbench on a builder. An edit on either side shows on the other."""

    _esm = BUNDLE.read_text(encoding="utf-8")
    revision = traitlets.Int(0).tag(sync=True)

    def __init__(self, builder: Builder) -> None:
        super().__init__()
        self._session = Session(COMMANDS, builder)
        builder._listeners.append(self._tell)
        self.on_msg(self._answer)

    def _tell(self) -> None:
        if not in_job():  # not every notebook lets another thread speak to the page
            self.revision = self._session.revision

    def _answer(self, widget: Any, message: dict[str, Any], buffers: Any) -> None:
        reply = self._session.handle(message.get("command"), message.get("arguments"))
        self.send({"id": message.get("id"), "reply": reply})
        self._tell()
