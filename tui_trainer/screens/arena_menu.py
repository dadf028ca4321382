"""The menu that configures an arena."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from core.interactive import catalogue
from core.interactive.arena import DEFAULT_AGENTS, MAX_ENTRANTS, Arena
from core.teachers.base import Teaching
from core.teachers.registry import describe_teachers
from tui_trainer.screens.app_state import generate_seed
from tui_trainer.screens.keys import BACK_BINDING, HELP_AND_QUIT_BINDINGS
from tui_trainer.screens.menu import MenuItem, MenuScreen, make_menu_bindings
from tui_trainer.widgets.controls import MenuList, TitleBar, cycle_choice

_NO_AGENT = "-"


class ArenaMenuScreen(MenuScreen):
    """Selects the agents and the simulated teacher, and starts an arena on the free-play game."""

    TITLE = "arena"
    BINDINGS: ClassVar[list[BindingType]] = [*make_menu_bindings("start"), BACK_BINDING, *HELP_AND_QUIT_BINDINGS]

    def __init__(self) -> None:
        super().__init__()
        self._agents = [*DEFAULT_AGENTS, *[_NO_AGENT] * (MAX_ENTRANTS - len(DEFAULT_AGENTS))]
        self._teacher = "oracle"

    def compose(self) -> ComposeResult:
        yield TitleBar()
        yield MenuList(id="main")
        yield from self.compose_footer()

    def update_widgets(self) -> None:
        self.query_one(TitleBar).show_title([("Arena", "bold accent"), (f"  {self.app.app_state.options.game}", "")])
        super().update_widgets()

    def build_items(self) -> list[MenuItem]:
        start = self._start_arena
        return [
            *(
                MenuItem(f"Agent {index + 1}", agent, "choose two to five", start, partial(self._cycle_agent, index))
                for index, agent in enumerate(self._agents)
            ),
            MenuItem("Teacher", self._teacher, "to teach yourself, press a while teaching", start, self._cycle_teacher),
            MenuItem("Start", "", "watch them learn", start),
        ]

    def _cycle_agent(self, index: int, offset: int) -> None:
        self._agents[index] = cycle_choice([_NO_AGENT, *catalogue.list_agents()], self._agents[index], offset)

    def _cycle_teacher(self, offset: int) -> None:
        teachers = [name for name in describe_teachers() if name != "you"]
        self._teacher = cycle_choice(teachers, self._teacher, offset)

    async def _start_arena(self) -> None:
        app_state = self.app.app_state
        agents = [agent for agent in self._agents if agent != _NO_AGENT]
        arena = Arena(app_state.options.game, agents, Teaching(self._teacher), generate_seed(), app_state.worker)
        await self.app.push_screen(self.app.router.create_arena_screen(arena))
