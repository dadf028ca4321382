"""Lamp missions: a person places lamps, which define the shaping potential, and then watches the agent train."""

from typing import NamedTuple

from core.domains.maze.game import compute_lamp_potential
from core.grid.geometry import Cell
from core.interactive.view_builders import build_board_view
from core.interactive.views import BoardView
from core.missions.exam import ExamRun, record_exam
from core.missions.initial_agent import make_mission_session, train_until_episode
from core.missions.schema import Mission
from core.session.session import Session
from core.utils.errors import TrainerError


class ExplorationView(NamedTuple):
    """One agent's progress in a `LampTrial`."""

    board: BoardView
    episode_count: int
    win_count: int
    visited_cells: frozenset[Cell]


class LampEditor:
    """The lamps that a person has placed on the board of `mission`. Trials take the seeds that follow `seed`."""

    def __init__(self, mission: Mission, seed: int) -> None:
        self.mission, self._seed = mission, seed
        self.board = build_board_view(mission.game, None)
        self.lamp_cells: tuple[Cell, ...] = ()

    def toggle_lamp(self, cell: Cell) -> None:
        """Remove the lamp at `cell`, or add one. Raises `TrainerError` if that would exceed the press limit."""
        if cell in self.lamp_cells:
            self.lamp_cells = tuple(lamp_cell for lamp_cell in self.lamp_cells if lamp_cell != cell)
        elif len(self.lamp_cells) < self.mission.presses:
            self.lamp_cells += (cell,)
        else:
            raise TrainerError("no lamp is left; pick one up first")

    def compute_potentials(self) -> list[list[float]]:
        """Return Φ by row and column, as a fraction of the goal's reward."""
        tiles = self.board.scene.tiles
        return list(compute_lamp_potential(self.lamp_cells, len(tiles), len(tiles[0])).tolist())

    def start_trial(self) -> LampTrial:
        """Return a trial of the current lamps, with a new agent and a new seed."""
        self._seed += 1
        return LampTrial(self.mission, self._seed, self.lamp_cells)


class LampTrial:
    """An agent with lamps at `lamp_cells` and its twin with none, both trained for `mission` with `seed`."""

    def __init__(self, mission: Mission, seed: int, lamp_cells: tuple[Cell, ...]) -> None:
        self.mission, self._seed = mission, seed
        self.session = make_mission_session(mission, seed, lamp_cells)
        self._twin = make_mission_session(mission, seed)

    def run_steps(self, max_steps: int) -> bool:
        """Train each agent for up to `max_steps`. Returns whether both have finished the mission's episodes."""
        is_agent_finished = train_until_episode(self.session, self.mission.episodes, max_steps)
        is_twin_finished = train_until_episode(self._twin, self.mission.episodes, max_steps)
        return is_agent_finished and is_twin_finished

    def build_views(self) -> list[ExplorationView]:
        """Return the progress of the agent with lamps, and then of its twin."""
        return [_build_exploration_view(session) for session in (self.session, self._twin)]

    def run_exam(self) -> ExamRun:
        """Finish training both agents, then run their exam, record it in `session` and return it."""
        while not self.run_steps(10_000):
            pass
        exam_run = ExamRun(self.mission, self.session, self._twin, self._seed)
        record_exam(self.session, exam_run.result)
        return exam_run


def _build_exploration_view(session: Session) -> ExplorationView:
    game, curve = session.game, session.current_curve
    visited_cells = frozenset(game.build_scene(state).player.cell for state in session.runner.get_states())
    return ExplorationView(build_board_view(game, session.move), curve.episode_count, curve.win_count, visited_cells)
