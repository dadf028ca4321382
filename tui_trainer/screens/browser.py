"""The screen that lists and manages the saves."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import OptionList

from core.storage.directory import MAX_NAME_LENGTH, Saves
from core.storage.format import SaveSummary
from core.utils.errors import TrainerError
from core.utils.text import escape_unprintable
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import BACK_BINDING, HELP_AND_QUIT_BINDINGS, make_binding
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.controls import MenuList
from tui_trainer.widgets.curves import PreviewPanel
from tui_trainer.widgets.formatting import format_age, format_compact, format_count
from tui_trainer.widgets.panel import build_border_title
from tui_trainer.widgets.text import Text


class BrowserScreen(BaseScreen):
    """Previews, opens, renames, copies, deletes and undeletes saves."""

    TITLE = "saves"
    BINDINGS: ClassVar[list[BindingType]] = [
        make_binding("enter", "open_save", "go on teaching this one", "open"),
        make_binding("down j", "move_highlight(1)", "the next save"),
        make_binding("up k", "move_highlight(-1)", "the save before"),
        make_binding("pagedown", "move_highlight(20)", "twenty further"),
        make_binding("pageup", "move_highlight(-20)", "twenty back"),
        make_binding("r", "rename_save", "rename it", "rename"),
        make_binding("c", "copy_save", "copy it", "copy"),
        make_binding("d", "delete_save", "delete it", "delete"),
        make_binding("u", "undelete_save", "bring back the last one deleted"),
        BACK_BINDING,
        *HELP_AND_QUIT_BINDINGS,
    ]

    def compose(self) -> ComposeResult:
        self._save_list = MenuList(classes="titled")
        self._details = Text(id="details", classes="titled")
        self._saves = Saves(self.app.app_state.saves.directory, is_confined=True)  # A typed name is never a path.
        with Horizontal(id="main"):
            yield self._save_list
            yield Vertical(self._details, PreviewPanel(), id="side")
        yield from self.compose_footer()

    def on_mount(self) -> None:
        self._reload_saves()

    def _reload_saves(self, highlighted_name: str = "") -> None:
        """List the directory again. Highlight `highlighted_name` if it is listed, and otherwise the same index."""
        index = self._save_list.highlighted or 0
        self._save_names = self._saves.names()
        self._summary_cache: dict[str, SaveSummary | str] = {}
        self._clicked_index: int | None = None
        self._save_list.set_options(map(escape_unprintable, self._save_names))
        self._save_list.border_title = build_border_title(f"Saves  {len(self._save_names)}")
        if highlighted_name in self._save_names:
            index = self._save_names.index(highlighted_name)
        self._save_list.highlighted = index

    def update_widgets(self) -> None:
        name = self._get_selected_name() if self._save_names else ""
        summary = self._read_summary(name) if name else "None yet. An agent saves itself as soon as you teach it."
        self._details.border_title = build_border_title(name)
        if isinstance(summary, str):
            self._details.show_lines([(summary, "bad" if name else "")])
            self.query_one(PreviewPanel).show_view((0, ()))
        else:
            self._details.show_lines(*_format_details(summary))
            self.query_one(PreviewPanel).show_view((summary.episodes, tuple(summary.preview)))
        super().update_widgets()

    def _read_summary(self, name: str) -> SaveSummary | str:
        """Return the cached summary of the save `name`, or the error message, without the path, if it is unreadable."""
        if name not in self._summary_cache:
            try:
                self._summary_cache[name] = self._saves.read_summary(name)
            except TrainerError as error:
                self._summary_cache[name] = str(error).rpartition(".agent: ")[2]
        return self._summary_cache[name]

    def _get_selected_name(self) -> str:
        if not self._save_names:
            raise TrainerError("there are no saves yet")
        return self._save_names[self._save_list.highlighted or 0]

    def _is_open(self, name: str) -> bool:
        live_session = self.app.app_state.live_session
        return live_session is not None and live_session.name == name

    def _require_closed(self, name: str) -> None:
        if self._is_open(name):
            raise TrainerError("this one is being taught; go home first (esc, twice)")

    def action_move_highlight(self, offset: int) -> None:
        self._save_list.move_highlight(offset)
        self.notice = ()

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        """Preview a save on the first click, and open it on the second."""
        if self._clicked_index == message.option_index:
            self.app.call_later(self.app.run_command, "open_save", self)
        self._clicked_index = message.option_index

    async def action_open_save(self) -> None:
        name = self._get_selected_name()
        if self._is_open(name):
            await self.app.pop_screen()
        else:
            self.app.app_state.open_save(name)
            await self.close_and_switch(self.app.router.create_session_screen(self.app.app_state))

    async def action_rename_save(self) -> None:
        name = self._get_selected_name()
        self._require_closed(name)
        await self.prompt_for_text(f"Rename {name} to:", MAX_NAME_LENGTH, self._rename_selected)

    async def action_copy_save(self) -> None:
        await self.prompt_for_text(f"Copy {self._get_selected_name()} as:", MAX_NAME_LENGTH, self._copy_selected)

    async def action_delete_save(self) -> None:
        name = self._get_selected_name()
        self._require_closed(name)
        await self.prompt_for_text(f"Delete {name}? Type yes:", MAX_NAME_LENGTH, self._delete_selected)

    def action_undelete_save(self) -> None:
        self.app.app_state.check_save_quota()
        name = self._saves.undelete()
        self._reload_saves(name)
        self.set_notice(f"{name} is back.", "good")

    def _rename_selected(self, new_name: str) -> str:
        self._saves.rename(self._get_selected_name(), new_name)
        self._reload_saves(new_name)
        return f"Renamed to {new_name}."

    def _copy_selected(self, new_name: str) -> str:
        self.app.app_state.check_save_quota()
        self._saves.copy(self._get_selected_name(), new_name)
        self._reload_saves(new_name)
        return f"Copied as {new_name}."

    def _delete_selected(self, answer: str) -> str:
        if answer.lower() != "yes":
            raise TrainerError("nothing was deleted")
        name = self._get_selected_name()
        self._saves.delete(name)
        self._reload_saves()
        return f"Deleted {name}; u brings it back."


def _format_details(summary: SaveSummary) -> list[list[Span]]:
    label_counts = ", ".join(f"{teacher} {count:,}" for teacher, count in summary.labels_by_teacher.items() if count)
    lines = [
        f"{summary.agent} on {summary.game}",
        f"{format_count(summary.episodes, 'game')}, saved {format_age(summary.saved)}",
        f"labels: {label_counts or 'none'}",
    ]
    if summary.win_rate is not None:
        lines.append(f"lately wins {summary.win_rate:.0%}, score {format_compact(summary.mean_return or 0)}")
    return [[(line, "")] for line in lines]
