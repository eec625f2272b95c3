"""The small pieces that both panels are built from."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import ctk
import qt

if TYPE_CHECKING:
    from PIL.Image import Image

PICTURE_WIDTH = 380
"""What fits Slicer's side panel on a laptop."""
PANEL_WIDTH = 380
"""Slicer makes the side panel some 55 pixels wider than this, of which the scroll bar takes only a part."""


@contextmanager
def silent(*widgets: Any) -> Iterator[None]:
    """Set widgets from the scene without their signals writing back to it."""
    blocked = [widget.blockSignals(True) for widget in widgets]
    try:
        yield
    finally:
        for widget, was_blocked in zip(widgets, blocked, strict=True):
            widget.blockSignals(was_blocked)


def named(widget: Any, name: str, tooltip: str) -> Any:
    """The widget, with the name that scripts find it by and its tooltip."""
    widget.objectName = name
    widget.toolTip = tooltip
    return widget


class _Watcher(qt.QObject):
    def __init__(self, kinds: Sequence[int], call: Callable[[], None]) -> None:
        super().__init__()
        self._kinds, self._call = kinds, call

    def eventFilter(self, _widget: Any, event: Any) -> bool:
        if event.type() in self._kinds:
            self._call()
        return False


def watch(widget: Any, kinds: Sequence[int], call: Callable[[], None]) -> Any:
    """Call this at each of the widget's events of these kinds, for as long as the result is kept."""
    watcher = _Watcher(kinds, call)
    widget.installEventFilter(watcher)
    return watcher


def hold_size(panel: Any) -> Any:
    """Keep a module's panel at one width, and as high as its text needs, for as long as the result is kept.

    Slicer widens the side panel to whatever a module would like, which moves the image under the mouse. And once a
    module has been left and entered again, Slicer goes on using the first height that it got for each width.
    """
    panel.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
    panel.minimumWidth = PANEL_WIDTH

    def fit_height() -> None:
        panel.minimumHeight = panel.layout().totalHeightForWidth(panel.width)

    return watch(panel, (qt.QEvent.LayoutRequest, qt.QEvent.Resize), fit_height)


def label(text: str = "", name: str = "") -> Any:
    """A wrapping label. It shows plain text, so that a name such as `<b>` stays as it was typed."""
    widget = qt.QLabel()
    widget.objectName = name
    widget.textFormat = qt.Qt.PlainText
    widget.wordWrap = True
    widget.text = text
    return widget


def let_shrink(box: Any) -> None:
    """Make a combo box take the width that is left, however long its entries."""
    box.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
    box.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)


def show_text(widget: Any, text: str) -> None:
    """Put text in a label, which takes no room while it has none."""
    widget.text = text
    widget.visible = bool(text)


def row(*widgets: Any) -> Any:
    """A widget that holds these side by side."""
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def form(parent: Any) -> Any:
    """A form layout on `parent` whose fields fill the width on every platform."""
    layout = qt.QFormLayout(parent)
    layout.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
    return layout


def fold(layout: Any, title: str, name: str) -> tuple[Any, Any]:
    """Add a section that starts folded away. Returns it and its form layout."""
    section = ctk.ctkCollapsibleButton()
    section.objectName = name
    section.text = title
    # Else Qt works out the height of its text for the width that it would like, and not for the one that it gets.
    section.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
    layout.addWidget(section)
    contents = form(section)
    section.collapsed = True
    return section, contents


def table(headers: Sequence[str], name: str, tooltip: str) -> Any:
    """A read-only table whose first column takes the spare width."""
    widget = named(qt.QTableWidget(), name, tooltip)
    set_headers(widget, headers)
    widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    widget.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
    widget.setSelectionMode(qt.QAbstractItemView.SingleSelection)
    widget.verticalHeader().visible = False
    widget.verticalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
    return widget


def set_headers(widget: Any, headers: Sequence[str]) -> None:
    widget.columnCount = len(headers)
    widget.setHorizontalHeaderLabels(list(headers))
    widget.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
    widget.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)


def fill(widget: Any, rows: Sequence[Sequence[str]]) -> None:
    """Replace a table's rows. The first column is text and the others are figures."""
    widget.rowCount = len(rows)
    for index, cells in enumerate(rows):
        for column, text in enumerate(cells):
            item = qt.QTableWidgetItem(text)
            item.setTextAlignment((qt.Qt.AlignRight if column else qt.Qt.AlignLeft) | qt.Qt.AlignVCenter)
            widget.setItem(index, column, item)


def fit_rows(widget: Any) -> None:
    """Make a table as high as its rows, so that only the panel scrolls."""
    widget.resizeRowsToContents()
    rows = sum(widget.rowHeight(index) for index in range(widget.rowCount))
    if widget.horizontalScrollBarPolicy == qt.Qt.ScrollBarAlwaysOn:
        rows += widget.horizontalScrollBar().sizeHint.height()
    widget.setFixedHeight(rows + widget.horizontalHeader().sizeHint.height() + 2 * widget.frameWidth)


def keep_rows_fitted(widget: Any) -> None:
    """Text wraps anew when a table's width changes, and one in a folded section has no width until that opens."""
    widget.horizontalHeader().connect("sectionResized(int,int,int)", lambda: fit_rows(widget))


def slider(name: str, tooltip: str, low: int, high: int) -> Any:
    widget = named(qt.QSlider(qt.Qt.Horizontal), name, tooltip)
    widget.setRange(low, high)
    return widget


def is_dark(widget: Any) -> bool:
    """Whether the widget is drawn in a dark theme."""
    return widget.palette.color(qt.QPalette.Window).lightness() < 128


def to_pixmap(picture: "Image") -> Any:
    """A pillow picture as a `QPixmap`."""
    encoded = io.BytesIO()
    picture.save(encoded, "PNG", compress_level=0)
    pixmap = qt.QPixmap()
    pixmap.loadFromData(encoded.getvalue())
    return pixmap


def show_picture(widget: Any, picture: "Image | None", width: int = PICTURE_WIDTH) -> None:
    """Put a picture in a label, at most this wide and sharp on dense screens. None hides the label."""
    widget.visible = picture is not None
    if picture is not None:
        pixmap, density = to_pixmap(picture), widget.devicePixelRatioF()
        pixels = round(min(width, picture.width) * density)
        if pixels != picture.width:
            pixmap = pixmap.scaledToWidth(pixels, qt.Qt.SmoothTransformation)
        pixmap.setDevicePixelRatio(density)
        widget.setPixmap(pixmap)
        widget.minimumHeight = round(pixmap.height() / density)


def revealer(widget: Any) -> Callable[[], None]:
    """A function that scrolls the side panel to a widget, once the layout has made room for it."""

    def reveal() -> None:
        holder = widget.parentWidget()
        while holder is not None and not holder.inherits("QScrollArea"):
            holder = holder.parentWidget()
        if holder is not None and widget.visible:
            holder.ensureWidgetVisible(widget)

    timer = qt.QTimer()
    timer.setSingleShot(True)
    timer.connect("timeout()", reveal)
    return lambda: timer.start(0)
