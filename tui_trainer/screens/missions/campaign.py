"""The mission list, which is the app's default first screen."""

from contextlib import suppress
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from core.interactive import catalogue
from core.utils.errors import TrainerError
from tui_trainer.screens.keys import HELP_AND_QUIT_BINDINGS, make_binding
from tui_trainer.screens.main_menu import MainMenuScreen
from tui_trainer.screens.menu import MenuItem, make_menu_bindings
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.controls import MenuList
from tui_trainer.widgets.formatting import describe_save
from tui_trainer.widgets.missions import BriefingPanel, format_stars
from tui_trainer.widgets.text import Text

_MAX_STARS_PER_MISSION = 3


class CampaignScreen(MainMenuScreen):
    """Lists the missions with their stars, and selects the first unpassed one after `previous_mission_name`."""

    TITLE = "missions"
    ABOUT = ("In a mission you teach, and then the agent sits an exam alone. Fewer presses win more stars.",)
    BINDINGS: ClassVar[list[BindingType]] = [
        *make_menu_bindings("play", has_options=False),
        make_binding("f", "open_free_play", "free play: any game or agent", "free play"),
        make_binding("a", "open_arena_menu", "the arena: agents side by side", "arena"),
        make_binding("l", "open_browser", "browse the saves", "saves"),
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, previous_mission_name: str = "") -> None:
        super().__init__()
        self._previous_mission_name = previous_mission_name

    def compose_body(self) -> ComposeResult:
        yield Horizontal(MenuList(), Vertical(BoardPanel(), BriefingPanel(classes="titled"), id="side"), id="main")

    def read_save_directory(self) -> None:
        """Also read the mission names and the best results."""
        super().read_save_directory()
        self._mission_names = list(self.app.app_state.get_mission_titles())
        self._best_results = self.app.app_state.progress.read_best_results()
        self.report_progress_problem()

    def format_banner(self) -> list[Span]:
        star_count = sum(self._best_results[name].stars for name in self._mission_names if name in self._best_results)
        max_star_count = _MAX_STARS_PER_MISSION * len(self._mission_names)
        return [*super().format_banner(), (f"   ★ {star_count}/{max_star_count}" if star_count else "", "accent")]

    @property
    def _first_mission_index(self) -> int:
        """The menu index of the first mission, which follows "Continue" if there is a save."""
        return 1 if self.latest_save else 0

    def on_mount(self) -> None:
        self.update_widgets()
        if self.latest_save and not self._previous_mission_name:
            return  # "Continue" stays highlighted.
        names = self._mission_names
        unpassed_indices = [index for index, name in enumerate(names) if name not in self._best_results]
        later_indices = [index for index in unpassed_indices if self._previous_mission_name in names[:index]]
        candidate_indices = later_indices or unpassed_indices or [0]
        self.query_one(MenuList).highlighted = self._first_mission_index + candidate_indices[0]

    def build_items(self) -> list[MenuItem]:
        items = []
        if self.latest_save:
            _, summary = self.latest_save
            items.append(MenuItem("Continue", "", describe_save(summary), self.continue_latest_save))
        for number, (name, title) in enumerate(self.app.app_state.get_mission_titles().items(), 1):
            stars = format_stars(self._best_results[name].stars) if name in self._best_results else ""
            items.append(MenuItem(f"{number:>2} {title}", stars, "", self._start_mission))
        return items

    @property
    def _selected_mission_name(self) -> str:
        """Empty while "Continue" is highlighted."""
        index = (self.query_one(MenuList).highlighted or 0) - self._first_mission_index
        return self._mission_names[index] if index >= 0 else ""

    def update_widgets(self) -> None:
        super().update_widgets()
        if mission_name := self._selected_mission_name:
            self._preview_mission(mission_name)
        elif self.latest_save:
            save_name, _ = self.latest_save
            self._preview_save(save_name)

    def _preview_mission(self, name: str) -> None:
        mission, best_result = self.app.app_state.get_mission(name), self._best_results.get(name)
        self.query_one(BoardPanel).show_view(catalogue.build_preview(mission.game))
        self.query_one(BriefingPanel).show_view((mission.title, mission.briefing))
        par_text = f"  par {mission.par}" + (f", your best {best_result.press_count}" if best_result else "")
        self.query_one("#description", Text).show_lines([(mission.goal.text, "teal"), (par_text, "quiet")])

    def _preview_save(self, name: str) -> None:
        self.query_one(BriefingPanel).show_view((name, "Go on teaching the agent that you left last."))
        with suppress(TrainerError):
            self.query_one(BoardPanel).show_view(catalogue.build_preview(self.app.app_state.saves.read_game(name)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Disable the arena in a kiosk, and in a study also free play and the browser."""
        if action in ("open_free_play", "open_browser"):
            return self.app.app_state.condition is None
        return action != "open_arena_menu" or not self.app.app_state.is_kiosk

    async def _start_mission(self) -> None:
        mission = self.app.app_state.get_mission(self._selected_mission_name)
        create_screen = self.app.router.start_mission(mission, self.app.app_state)
        await self.app.switch_screen(create_screen())

    async def action_open_free_play(self) -> None:
        await self.app.switch_screen(self.app.router.create_home_screen())
