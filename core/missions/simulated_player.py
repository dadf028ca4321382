"""A simulated person who plays a mission using only what the screen shows, with errors. It calibrates par."""

from typing import NamedTuple

import numpy as np

from core.grid.geometry import DIRECTIONS, OFFSETS, Cell
from core.interactive.pacer import ASK_GRACE_SECONDS
from core.interactive.simulated_user import SimulatedUser
from core.missions.attempt import Attempt, make_restrictions
from core.missions.exam import ExamResult, check_mission
from core.missions.goal_policy import get_goal_policy
from core.missions.initial_agent import make_mission_session
from core.missions.lamps import LampEditor
from core.missions.schema import Mission
from core.utils.errors import TrainerError

_ERROR_RATE = 0.05
_MIN_LEARNED_PROBABILITY = 0.9
"""An approved action gets no label if π gives the approved actions at least this probability."""
_FULLY_LABELLED_STEP_COUNT = 8
"""Each of this many first steps gets a label, whatever its probability."""
_TRANSFERABLE_PROBABILITY = 0.6
"""Only a hypothesis more probable than this is expected to transfer to an exam on another board."""
_MIN_UNAIDED_STREAK = 2
"""The consecutive unaided successes after which an exam is run."""
_LAMP_SPACING = 3
_PROMPT_MARGIN_SECONDS = 0.01
"""Keeps an answer clear of `ASK_GRACE_SECONDS`, within which it would count as a delayed press."""


class Calibration(NamedTuple):
    """A mission's results over several seeds. The field names are keys in JSON output."""

    seeds: int
    """The number of seeds."""
    twin_failures: int
    """The seeds on which the untaught twin failed the exam."""
    passes: int
    """The seeds on which the simulated person passed within the limits."""
    par: int | None
    """The 90th percentile of the press counts of those passes; None if there were none."""


def calibrate_mission(mission: Mission, seeds: range = range(10)) -> Calibration:
    """Play `mission` with the simulated person, and with the untaught twin, once for each of `seeds`."""
    results = [_play_mission(mission, seed) for seed in seeds]
    press_counts = [result.presses for result in results if result.stars]
    twin_failure_count = sum(not check_mission(mission, seed=seed).passed for seed in seeds)
    par = int(np.quantile(press_counts, 0.9, method="inverted_cdf")) if press_counts else None
    return Calibration(len(seeds), twin_failure_count, len(press_counts), par)


def _play_mission(mission: Mission, seed: int) -> ExamResult:
    return _play_lamp_mission(mission, seed) if mission.lamps else _MissionPlayer(mission, seed).play_attempt()


class _MissionPlayer(SimulatedUser):
    """Labels by the mission's goal, using only what the screen would show."""

    def __init__(self, mission: Mission, seed: int) -> None:
        self._mission, self._session = mission, make_mission_session(mission, seed)
        if self._session.teaching.is_simulated:
            self._session.runner.prepare_teacher()
        super().__init__(self._session, mission.pace, seed, make_restrictions(mission))
        self._attempt = Attempt(mission, self.controller)
        self._policy = get_goal_policy(mission.game, mission.goal)
        self._has_just_vetoed = False

    def play_attempt(self) -> ExamResult:
        """Teach until an exam is passed or a limit is reached, and return the last exam's result."""
        attempt = self._attempt
        last_exam_episode = 0
        while True:
            view = attempt.build_view()
            is_ready = min(view.unaided_streak, view.episode_count - last_exam_episode) >= _MIN_UNAIDED_STREAK
            if not attempt.can_continue or (is_ready and view.can_run_exam):
                exam_run = attempt.run_exam()
                last_exam_episode = view.episode_count
                if exam_run.result.passed or not attempt.can_continue:
                    return exam_run.result
                self.delayed_labels.clear()
                attempt.resume_at_failure(exam_run)
            try:
                if self.controller.pacer.is_running:
                    self._watch_running_agent()
                else:
                    self._handle_prompt()
            except TrainerError:
                if attempt.can_continue:  # Otherwise the request was refused because a limit has just been reached.
                    raise

    def choose_label(self) -> bool | None:
        session, pacer = self._session, self.controller.pacer
        approved_names = self._list_approved_actions()
        if session.game.actions[pacer.transition.action] not in approved_names:
            return self.rng.random() < _ERROR_RATE
        options = session.options(pacer.transition.state)
        probability = sum(option.combined for option in options if option.name in approved_names)
        is_learned = probability >= _MIN_LEARNED_PROBABILITY and session.steps >= _FULLY_LABELLED_STEP_COUNT
        if self._mission.exam.game is not self._mission.game:
            is_learned &= any(hypothesis.chance > _TRANSFERABLE_PROBABILITY for hypothesis in session.guesses())
        is_asked = pacer.pace == "ask" and not pacer.is_running
        return None if is_learned and not is_asked else self.rng.random() >= _ERROR_RATE

    def _list_approved_actions(self) -> list[str]:
        scene = self._session.game.build_scene(self.controller.pacer.transition.state)
        return self._policy.list_approved_actions(scene)

    def _handle_prompt(self) -> None:
        """Answer a prompt. At the second consecutive wrong proposal, demonstrate instead."""
        self.wait_to_react(ASK_GRACE_SECONDS)
        self.elapsed_seconds += _PROMPT_MARGIN_SECONDS
        transition = self.controller.pacer.transition
        approved_names = self._list_approved_actions()
        is_right = self.choose_answer()
        is_approved = self._session.game.actions[transition.action] in approved_names
        is_veto = is_right is False and transition.after is None and not is_approved
        if is_veto and self._has_just_vetoed and approved_names:
            self.controller.demonstrate_action(approved_names[0])
            self._has_just_vetoed = False
        else:
            self._has_just_vetoed = is_veto
            self.answer_prompt(is_right)
        if self._mission.pace == "play":
            self.controller.toggle_pace("play")

    def _watch_running_agent(self) -> None:
        """Watch one step. At ask pace, give only negative labels."""
        pacer = self.controller.pacer
        is_right = None if pacer.transition.after is None else self.choose_label()
        self.watch_step(None if is_right and pacer.pace != "play" else is_right)
        if not pacer.is_running:
            self.delayed_labels.clear()


def _play_lamp_mission(mission: Mission, seed: int) -> ExamResult:
    """Place a lamp on the goal and on every third cell back along the best path. An error displaces one by a cell."""
    editor = LampEditor(mission, seed)
    rng = np.random.default_rng(seed)
    policy = get_goal_policy(mission.game, mission.goal)
    scene = editor.board.scene
    path: list[Cell] = []
    while scene.player.cell not in path[:-1]:
        approved_names = policy.list_approved_actions(scene)
        if not approved_names or approved_names[0] not in DIRECTIONS:
            break
        path.append(_get_adjacent_cell(scene.player.cell, DIRECTIONS.index(approved_names[0])))
        scene = scene._replace(player=scene.player._replace(cell=path[-1]))
    for cell in path[::-_LAMP_SPACING][: mission.presses]:
        noisy_cell = _get_adjacent_cell(cell, int(rng.integers(4))) if rng.random() < _ERROR_RATE else cell
        is_on_board = 0 <= noisy_cell[0] < len(scene.tiles) and 0 <= noisy_cell[1] < len(scene.tiles[0])
        editor.toggle_lamp(noisy_cell if is_on_board and noisy_cell not in editor.lamp_cells else cell)
    return editor.start_trial().run_exam().result


def _get_adjacent_cell(cell: Cell, direction: int) -> Cell:
    return cell[0] + OFFSETS[direction][0], cell[1] + OFFSETS[direction][1]
