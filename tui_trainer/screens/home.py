"""The free-play menu."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal

from core.interactive import catalogue
from core.interactive.pacer import PACES
from core.teachers.base import Teaching
from core.teachers.registry import describe_teachers
from tui_trainer.screens.app_state import SessionOptions
from tui_trainer.screens.keys import HELP_AND_QUIT_BINDINGS, make_binding
from tui_trainer.screens.main_menu import MainMenuScreen
from tui_trainer.screens.menu import MenuItem, make_menu_bindings
from tui_trainer.screens.tutorial import TUTORIAL_PACE
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.controls import MenuList, cycle_choice
from tui_trainer.widgets.formatting import describe_save


class HomeScreen(MainMenuScreen):
    """Continues the latest save, or edits the `SessionOptions` and starts a session, a race or an arena."""

    TITLE = "free play"
    BINDINGS: ClassVar[list[BindingType]] = [
        *make_menu_bindings("go"),
        make_binding("l", "open_browser", "browse the saves", "saves"),
        make_binding("escape m", "open_campaign", "the missions", "missions"),
        *HELP_AND_QUIT_BINDINGS,
    ]

    @property
    def _options(self) -> SessionOptions:
        return self.app.app_state.options

    def compose_body(self) -> ComposeResult:
        yield Horizontal(MenuList(), BoardPanel(), id="main")

    def update_widgets(self) -> None:
        self.query_one(BoardPanel).show_view(catalogue.build_preview(self._options.game))
        super().update_widgets()

    def build_items(self) -> list[MenuItem]:
        pace, is_kiosk = self._options.pace, self.app.app_state.is_kiosk
        save_count = len(self.save_names)
        items = []
        if self.latest_save:
            name, summary = self.latest_save
            items.append(MenuItem("Continue", name, describe_save(summary), self.continue_latest_save))
        items += [
            MenuItem("New agent", "", "start teaching an agent that knows nothing yet", self._start_session),
            *([] if is_kiosk else self._build_option_items()),
            MenuItem("  Pace", pace, PACES[pace], self._start_session, self._cycle_pace),
            MenuItem("Saves", str(save_count), "open, rename, copy or delete a saved agent", self.action_open_browser),
            MenuItem(
                "Play it yourself", "", "with the arrow keys, for a score; then race your agent", self._start_race
            ),
        ]
        if not is_kiosk:
            description = "watch several agents learn this game side by side"
            items.append(MenuItem("Arena", "", description, self.action_open_arena_menu))
        return items

    def _build_option_items(self) -> list[MenuItem]:
        options, start = self._options, self._start_session
        agent, teaching = catalogue.get_component_names(options.agent), options.teaching
        teacher_description = "you press y and n" if teaching.name == "you" else describe_teachers()[teaching.name]
        return [
            MenuItem("  Game", options.game, catalogue.list_games().get(options.game, ""), start, self._cycle_game),
            MenuItem("  Agent", agent.name, catalogue.describe_agent(options.agent), start, self._cycle_agent),
            MenuItem("    learner", agent.learner, catalogue.describe_agent(agent.learner), start, self._cycle_learner),
            MenuItem("    feedback", agent.feedback, "how it uses labels", start, self._cycle_feedback),
            MenuItem("  Teacher", teaching.teacher, teacher_description, start, self._cycle_teacher),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Disable the missions in a kiosk, which has one fixed game, unless the guest is a class member."""
        return action != "open_campaign" or not self.app.app_state.is_kiosk or self.app.app_state.guest is not None

    async def action_open_campaign(self) -> None:
        await self.app.switch_screen(self.app.router.create_campaign_screen())

    async def _start_race(self) -> None:
        race = self.app.app_state.create_race(self._options.game)
        await self.app.push_screen(self.app.router.create_race_screen(race))

    async def _start_session(self) -> None:
        has_tutorial = not self.save_names and self._options.teaching.teacher == "you"
        live_session = self.app.app_state.start_session(TUTORIAL_PACE if has_tutorial else self._options.pace)
        pace_after_tutorial = self._options.pace if has_tutorial else None
        await self.app.switch_screen(self.app.router.create_teach_screen(live_session, pace_after_tutorial))

    def _cycle_game(self, offset: int) -> None:
        game = cycle_choice(list(catalogue.list_games()), self._options.game, offset)
        catalogue.build_preview(game)  # Raises for a broken plug-in's game, before it is selected.
        self._options.game = game

    def _cycle_agent(self, offset: int) -> None:
        self._options.agent = cycle_choice(catalogue.list_agents(), self._options.agent, offset)

    def _cycle_learner(self, offset: int) -> None:
        self._options.agent = catalogue.cycle_components(self._options.agent, offset, 0)

    def _cycle_feedback(self, offset: int) -> None:
        self._options.agent = catalogue.cycle_components(self._options.agent, 0, offset)

    def _cycle_teacher(self, offset: int) -> None:
        self._options.teaching = Teaching(cycle_choice(list(describe_teachers()), self._options.teaching.name, offset))

    def _cycle_pace(self, offset: int) -> None:
        self._options.pace = cycle_choice(list(PACES), self._options.pace, offset)
