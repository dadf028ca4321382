"""The base class of the screens that are a list of commands and options."""

import inspect
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import OptionList

from core.utils.text import escape_unprintable
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import make_binding
from tui_trainer.widgets.text import Text


class MenuItem(NamedTuple):
    """One line of a menu."""

    label: str
    value: str
    description: str
    """Shown below the menu while the item is highlighted."""
    on_select: Callable[[], object]
    """Called on Enter. It may be a coroutine function."""
    on_cycle: Callable[[int], object] | None = None
    """Called with -1 or 1 to select the previous or next value; None if the item is not an option."""


def make_menu_bindings(select_label: str, has_options: bool = True) -> list[BindingType]:
    """Return a menu's bindings, with Enter described as `select_label`. `has_options` adds those that cycle a value."""
    bindings: list[BindingType] = [
        make_binding("enter space", "select_item", select_label, select_label),
        make_binding("down j tab", "move_highlight(1)", "the next row", "move"),
        make_binding("up k shift+tab", "move_highlight(-1)", "the row before"),
    ]
    if has_options:
        bindings += [
            make_binding("right plus", "cycle_value(1)", "the next choice on this row", "change"),
            make_binding("left minus", "cycle_value(-1)", "the choice before"),
        ]
    return bindings


def _measure_label_column(items: list[MenuItem]) -> int:
    return max(len(item.label) for item in items) + 2


class MenuScreen(BaseScreen):
    """Shows the items from `build_items` in the one `OptionList` that a subclass composes."""

    BINDINGS: ClassVar[list[BindingType]] = []
    _options_cache_key: object = None
    """What the list's options were built from. They are rebuilt only when it changes."""
    _click_column = 0

    def build_items(self) -> list[MenuItem]:
        """Return the menu's items, with their current values."""
        raise NotImplementedError

    def compose_footer(self) -> ComposeResult:
        yield Text(id="description")
        yield from super().compose_footer()

    def update_widgets(self) -> None:
        items, capabilities = self.build_items(), self.app.capabilities
        cache_key = [(item.label, item.value) for item in items], capabilities
        if cache_key != self._options_cache_key:
            self._options_cache_key = cache_key
            self._set_options(items)
        self.query_one("#description", Text).show_lines([(self._get_selected_item(items).description, "teal")])
        super().update_widgets()

    def _set_options(self, items: list[MenuItem]) -> None:
        option_list = self.query_one(OptionList)
        index = option_list.highlighted or 0
        label_width = _measure_label_column(items)
        lines = [
            self.app.capabilities.transliterate_symbols(item.label).ljust(label_width)
            + (f"◄ {item.value} ►" if item.on_cycle else f"  {item.value}")
            for item in items
        ]
        option_list.set_options(map(escape_unprintable, lines))
        option_list.highlighted = min(index, len(items) - 1)

    def _get_selected_item(self, items: list[MenuItem]) -> MenuItem:
        return items[min(self.query_one(OptionList).highlighted or 0, len(items) - 1)]

    async def action_select_item(self) -> None:
        result = self._get_selected_item(self.build_items()).on_select()
        if inspect.isawaitable(result):
            await result

    def action_move_highlight(self, offset: int) -> None:
        self.notice = ()
        option_list = self.query_one(OptionList)
        option_list.highlighted = ((option_list.highlighted or 0) + offset) % len(self.build_items())

    def action_cycle_value(self, offset: int) -> None:
        self.notice = ()
        if on_cycle := self._get_selected_item(self.build_items()).on_cycle:
            on_cycle(offset)
        else:
            self.set_notice("This row has nothing to change; Enter chooses it.", "quiet")

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._click_column = event.screen_x - self.query_one(OptionList).content_region.x

    def on_option_list_option_selected(self) -> None:
        """Handle a click: select a command, or cycle an option, backwards at its ◄ and forwards anywhere else."""
        items = self.build_items()
        offset = -1 if abs(self._click_column - _measure_label_column(items)) <= 1 else 1
        action = f"cycle_value({offset})" if self._get_selected_item(items).on_cycle else "select_item"
        self.app.call_later(self.app.run_command, action, self)
