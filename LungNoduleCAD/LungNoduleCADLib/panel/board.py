"""The table and the lines under it, which share one height so that nothing below them ever moves."""

from typing import Any

import qt

from LungCADCoreLib import application, widgets
from LungNoduleCADLib.panel.page import SPACING_PX

_LAPTOP_BOARD_PX, _LAPTOP_WINDOW_PX = 182, 768
"""Room for six nodules and the overall category, with the radius map still in sight."""
_SHARE_OF_MORE = 0.4
"""What the board takes of a taller window's further height."""


class Board:
    """A message or a progress bar takes its room from the foot of the table."""

    def __init__(self, table: Any, *lines: Any) -> None:
        self.widget = qt.QWidget()
        self._column = qt.QVBoxLayout(self.widget)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(SPACING_PX)
        self._column.addWidget(table, 1)
        for line in lines:
            self._column.addWidget(line)
        self._watcher = widgets.watch(self.widget, (qt.QEvent.LayoutRequest, qt.QEvent.Resize), self.fit)

    def fit(self) -> None:
        """Take the height that suits the window. Only a message too long for that makes it more."""
        window = application.main_window()
        more_px = max(window.height - _LAPTOP_WINDOW_PX, 0) if window else 0
        needed_px = self._column.totalHeightForWidth(self.widget.width)
        self.widget.setFixedHeight(max(_LAPTOP_BOARD_PX + round(_SHARE_OF_MORE * more_px), needed_px))

    def close(self) -> None:
        self.widget.removeEventFilter(self._watcher)
