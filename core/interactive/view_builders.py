"""Builds the views that several screens share. Nothing here learns, steps or solves."""

from functools import partial

from core.agents.base import Feedback
from core.agents.registry import WISH_ADVISE
from core.domains.game import ActionHistory, Game, Scene
from core.grid.geometry import Cell
from core.interactive.views import (
    AgentTraits,
    BoardView,
    CellView,
    CurveView,
    EntrantView,
    PerformanceSummary,
    PolicyView,
)
from core.jit import State
from core.session.learning_curve import bin_curve
from core.session.rollout import Rollout
from core.session.session import Session
from core.session.types import Transition

_MIN_RECENT_EPISODES = 20
_PREVIEW_UNIFORM_SAMPLE = 0.62
"""An arbitrary constant that selects the start state of a preview."""


def freeze_scene(scene: Scene) -> Scene:
    """Return `scene` with its tiles as tuples, so that it is immutable and hashable."""
    return scene._replace(tiles=tuple(map(tuple, scene.tiles)))


def build_board_view(game: Game, transition: Transition | None, hypothesis_cells: tuple[Cell, ...] = ()) -> BoardView:
    """Return the board of `game` after `transition`, or before it if it is only intended.

    With no `transition`, the board is in a start state. `hypothesis_cells` are the cells to highlight.
    """
    if transition is None:
        state = game.sample_start_state(_PREVIEW_UNIFORM_SAMPLE)
        return BoardView(freeze_scene(game.build_scene_from_history(ActionHistory(_PREVIEW_UNIFORM_SAMPLE), state)))
    state = transition.state if transition.after is None else transition.after
    return BoardView(
        scene=freeze_scene(game.build_scene_from_history(transition.action_history, state)),
        action_name=game.actions[transition.action],
        previous_cell=None if transition.after is None else game.build_scene(transition.state).player.cell,
        episode_status=game.normalize_episode_status(transition.ending),
        hypothesis_cells=frozenset(hypothesis_cells),
    )


def build_rollout_view(rollout: Rollout, step_count: int | None = None) -> BoardView:
    """Return the board after the first `step_count` steps of `rollout`, or after all of them."""
    transitions = rollout.transitions[:step_count]
    return build_board_view(rollout.game, transitions[-1]) if transitions else BoardView(rollout.first_scene)


def build_policy_view(session: Session, transition: Transition) -> PolicyView:
    """Return the current policies of `session` in the state of `transition`, with its action marked as chosen."""
    _, feedback_class = session.agent.component_classes
    is_product = (
        feedback_class.write_combined_policy is Feedback.write_combined_policy
        and feedback_class.write_display_values is Feedback.write_display_values
    )
    return PolicyView(
        options=session.options(transition.state),
        chosen_action=transition.action,
        formula=feedback_class.policy_formula,
        column_title=feedback_class.display_name,
        is_product=is_product,
    )


def build_curve_view(session: Session, optimal_return: float | None) -> CurveView:
    """Return the learning curve of `session` so far, with `optimal_return` for reference."""
    curve = session.current_curve
    return CurveView(*curve.totals, optimal_return, partial(bin_curve, curve))


def build_entrant_view(name: str, session: Session, optimal_return: float | None) -> EntrantView:
    """Return the board and learning curve of `session`, titled `name`, with `optimal_return` for reference."""
    return EntrantView(
        name=name,
        board=build_board_view(session.game, session.move),
        curve=build_curve_view(session, optimal_return),
        label_count=sum(session.counters().labels.values()),
        has_wins=session.game.has_wins,
    )


def get_agent_traits(session: Session) -> AgentTraits:
    """Return which optional capabilities the agent of `session` has on its game."""
    agent = session.agent
    learner_class, feedback_class = agent.component_classes
    return AgentTraits(
        has_feedback=agent.feedback is not None,
        uses_features=bool(session.game.features) and (learner_class.uses_features or feedback_class.uses_features),
        infers_rules=agent.feedback == WISH_ADVISE,
        has_model=learner_class.has_model,
        uses_potential=agent.shaped,
        has_consistency_setting="c_hat" in agent.setting_fields,
    )


def summarize_performance(session: Session) -> PerformanceSummary | None:
    """Return the results of `session` overall and in its last 2% of episodes, or last 20. None before any episode."""
    curve = session.current_curve
    recent_episode_count = min(curve.episode_count, max(_MIN_RECENT_EPISODES, curve.episode_count // 50))
    recent_means = curve.get_recent_means(recent_episode_count)
    if recent_means is None:
        return None
    recent_mean_return, recent_win_rate = recent_means
    has_wins = session.game.has_wins
    return PerformanceSummary(
        episode_count=curve.episode_count,
        recent_episode_count=recent_episode_count,
        recent_mean_return=recent_mean_return,
        recent_win_rate=recent_win_rate if has_wins else None,
        win_rate=curve.win_count / curve.episode_count if has_wins else None,
    )


def build_cell_view(session: Session, state: State, cell: Cell) -> CellView | None:
    """Return the policies of `session` in `state` with the player moved to `cell`; None if play cannot go on there."""
    relocated_state = session.game.relocate_player(state, cell)
    if relocated_state is None:
        return None
    return CellView(session.options(relocated_state), session.runner.peek_situation(relocated_state).potential)
