"""Creates the session that a mission starts with, and checks that a session has stayed within its conditions."""

from collections.abc import Iterable

import numpy as np

from core.domains.game import Game
from core.domains.registry import game_from_text
from core.grid.geometry import Cell
from core.jit.situation import ORACLE_ID, POSITIVE_LABEL
from core.missions.goal_policy import get_goal_policy
from core.missions.schema import HabitConfig, Mission
from core.session.provenance import describe_conditions, get_conditions
from core.session.rollout import Rollout, make_manual_runner
from core.session.session import Session
from core.training.builder import apply_default_settings
from core.training.labels import Label, apply_labels

_FIRST_PRETRAINING_ROLLOUT = 1000
"""Pretraining rollouts are numbered from here, so that none shares a random stream with an exam's."""


def make_mission_session(mission: Mission, seed: int, lamp_cells: Iterable[Cell] = ()) -> Session:
    """Return a new session for `mission`, with lamps at `lamp_cells`. The same `seed` and no lamps give its twin."""
    game = place_lamps(mission.game, lamp_cells) if mission.lamps else mission.game
    session = Session(game, mission.agent, mission.teaching, seed)
    if mission.habit:
        _pretrain_habit(mission.habit, session)
    session.pace = mission.pace
    session.metadata = {"mission": mission.name, "file": mission.text}
    return session


def place_lamps(game: Game, lamp_cells: Iterable[Cell]) -> Game:
    """Return a copy of the maze `game` whose only lamps are at `lamp_cells`."""
    coordinates = " ".join(f"{row + 1},{column + 1}" for row, column in lamp_cells)
    return game_from_text(f"lamps = {coordinates}\n{strip_lamps(game)}", game.name)


def strip_lamps(game: Game) -> str:
    """Return the layout of `game` without its `lamps` line."""
    return "\n".join(line for line in game.layout.splitlines() if not line.startswith("lamps"))


def count_presses(session: Session) -> int:
    """Return the presses in `session` that have not been undone. Each lamp counts as one."""
    lamp_count = len(getattr(session.game, "lamps", None) or ())
    return session.press_count + lamp_count


def meets_mission_conditions(mission: Mission, session: Session) -> bool:
    """Return whether `session` has only ever had the agent, board and teachers of `mission`, within its limits."""
    counters = session.counters()
    label_counts = list(counters.labels.values())
    has_extra_oracle = label_counts[ORACLE_ID] and not mission.teaching.is_simulated
    has_extra_teacher = has_extra_oracle or any(label_counts[ORACLE_ID + 1 :])
    mission_agent = apply_default_settings(mission.agent, mission.game, mission.teaching)
    expected_conditions = describe_conditions(mission_agent, mission.teaching)
    used_conditions = [*get_conditions(session.metadata), describe_conditions(session.agent, session.teaching)]
    return (
        all(conditions == expected_conditions for conditions in used_conditions)
        and strip_lamps(session.game) == strip_lamps(mission.game)
        and not has_extra_teacher
        and count_presses(session) <= mission.presses
        and counters.episodes <= mission.episodes
    )


def train_until_episode(session: Session, episode_count: int, max_steps: int = 1_000_000) -> bool:
    """Train `session`, with its heckler if any, for up to `max_steps`. Returns whether it reached `episode_count`."""
    if session.curve.episode_count < episode_count:
        session.run_steps(max_steps, episode_count - session.curve.episode_count)
    return session.curve.episode_count >= episode_count


def _pretrain_habit(habit: HabitConfig, session: Session) -> None:
    """Apply demonstrations of `habit`. They are attributed to the person, but are not logged and cost no press."""
    runner, game = session.runner, session.game
    rng = np.random.default_rng(session.seed)
    runner.enable_rule_inference()
    policy = get_goal_policy(game, habit.goal)
    demonstration_runner = make_manual_runner(game)
    rollout = Rollout(demonstration_runner, session.seed, _FIRST_PRETRAINING_ROLLOUT)
    for press_number in range(1, habit.press_count + 1):
        approved_names = policy.list_approved_actions(game.build_scene(rollout.state))
        action = game.actions.index(approved_names[rng.integers(len(approved_names))])
        row = runner.register_state(rollout.state)
        apply_labels(runner, [Label(row, action, POSITIVE_LABEL, is_demonstration=True)])
        if rollout.take_step(action).ending:
            rollout = Rollout(demonstration_runner, session.seed, _FIRST_PRETRAINING_ROLLOUT + press_number)
            runner.update_posterior()
    runner.update_posterior()
