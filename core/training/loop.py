"""The training loop: select an action, step, sample a label, learn. Every pace, rollout and study calls `run_steps`."""

from typing import Any, NamedTuple

from core.agents.base import Feedback, Learner, PressContext
from core.domains.game import CUT_OFF, PLAYING
from core.jit import MAX_CPU_CACHED_STATES, Rng, kernel, prefetch_rows
from core.jit.situation import NO_TEACHER_ID, TRANSIENT_ROW_COUNT, Situation
from core.mdp.simulator import Simulator
from core.teachers.base import Teacher
from core.training.episodes import EpisodeRecords, write_episode_record
from core.training.loop_state import NONE, LoopState


class LoopArguments(NamedTuple):
    """The components and parameters of the loop. Their types determine which compiled loop runs."""

    simulator: Simulator
    learner: Learner
    feedback: Feedback
    teacher: Teacher
    loop_state: LoopState
    max_steps: int
    """The episode length at which an episode is truncated, as `CUT_OFF`."""
    reward_weight: float
    """1 if the learner receives the game's reward, otherwise 0."""
    is_learning: bool
    observer: int
    """The teacher who observes every action, so that the absence of a label is evidence; or `NO_TEACHER_ID`."""


def run_steps(arguments: LoopArguments, rng: Rng, step_count: int, keep_pending: bool, records: EpisodeRecords) -> int:
    """Take up to `step_count` steps, resuming from `arguments.loop_state`, and return the number of episodes finished.

    It returns early when `records` or the agent's tables are full, or the feedback method needs a posterior update.

    Args:
        keep_pending: Whether to defer the learning update of the last step, so that a person can label it first.
        records: Receives one record for each finished episode.
    """
    simulator, learner, feedback, teacher, loop_state, max_steps, reward_weight, is_learning, observer = arguments
    position, outcome = loop_state.position[0], loop_state.outcome[0]
    row, action = int(position["row"]), int(position["action"])
    next_row, episode_status = int(position["next_row"]), int(position["episode_status"])
    situation, next_situation = simulator.get_situation(max(row, 0)), simulator.get_situation(max(next_row, 0))
    episode_count = steps_taken = 0
    learner.set_reward_enabled(reward_weight != 0.0)
    while True:
        # Learn from the pending step, if there is one.
        if action != NONE:
            if keep_pending and steps_taken == step_count:
                break
            if is_learning:
                shaped_reward = reward_weight * (outcome["reward"] + outcome["reward_adjustment"])
                learn_transition(learner, feedback, situation, action, shaped_reward, next_situation, episode_status)
            row, situation, action = next_row, next_situation, NONE
            if episode_status != PLAYING:
                _close_episode(loop_state, episode_status, records[episode_count])
                row, episode_count = NONE, episode_count + 1
        if episode_count == len(records) or is_full(arguments) or feedback.has_pending_evidence():
            break

        # Start an episode, if none is in progress.
        if row == NONE:
            row, is_new = simulator.start_episode(rng.random())
            next_row, situation = row, simulator.get_situation(row)
            if is_new:
                initialize_row(arguments, situation)
        if steps_taken == step_count:
            break

        # Select an action and take it.
        if position["intended_action"] == NONE:
            action = feedback.select_action(learner, situation, rng)
        else:
            action = int(position["intended_action"])
        outcome["uniform_sample"] = uniform_sample = rng.random()
        outcome["reward"], episode_status, next_row, is_new = simulator.take_step(row, action, uniform_sample)
        if len(loop_state.label_credits) > MAX_CPU_CACHED_STATES:
            learner.prefetch_row(next_row)
            feedback.prefetch_row(next_row)
            prefetch_rows(loop_state.label_credits, next_row, 1)
        next_situation = simulator.get_situation(next_row)
        if is_new:
            initialize_row(arguments, next_situation)
        steps_taken += 1
        outcome["episode_return"] += outcome["reward"]
        position["intended_action"] = NONE
        position["episode_step_count"] += 1
        if episode_status == PLAYING and position["episode_step_count"] >= max_steps:
            episode_status = CUT_OFF

        # Sample the simulated teacher's label.
        sign, is_error, outcome["reward_adjustment"] = teacher.sample_label(simulator, row, action, rng)
        position["simulated_label"] = sign
        if sign:
            context = PressContext(0, row, action)
            apply_label(feedback, situation, action, sign, 1.0, teacher.attributed_teacher, False, context)
            loop_state.add_label_credit(row, action, sign, 1.0)
            totals = loop_state.teacher_totals[teacher.teacher_index]
            totals["right_count"] += sign > 0
            totals["wrong_count"] += sign < 0
            totals["error_count"] += is_error
            position["episode_label_count"] += 1
        if observer != NO_TEACHER_ID:
            feedback.record_observed_action(situation, action, observer)
    position["row"], position["action"] = row, action
    position["next_row"], position["episode_status"] = next_row, episode_status
    position["step_count"] += steps_taken
    return episode_count


@kernel
def learn_transition(
    learner: Learner,
    feedback: Feedback,
    situation: Situation,
    action: int,
    reward: float,
    next_situation: Situation,
    episode_status: int,
) -> None:
    """Update `learner` and `feedback` from one transition. The learner gets `reward` plus the feedback method's bonus.

    A truncated episode (`CUT_OFF`) is not terminal, so the learner bootstraps from `next_situation`.
    """
    reward_with_bonus = reward + feedback.get_reward_bonus(situation, action)
    is_terminal = episode_status != PLAYING and episode_status != CUT_OFF
    learner.learn(situation, action, reward_with_bonus, next_situation, is_terminal)
    learner.finish_step(reward, episode_status != PLAYING, episode_status == CUT_OFF)
    feedback.record_step(situation, action, episode_status != PLAYING)


@kernel
def is_full(arguments: LoopArguments) -> bool:
    """Return whether the arrays of `arguments` must grow before the next step."""
    return (
        arguments.simulator.count_rows() + TRANSIENT_ROW_COUNT >= len(arguments.loop_state.label_credits)
        or arguments.learner.needs_capacity()
    )


@kernel
def initialize_row(arguments: LoopArguments, situation: Situation) -> None:
    """Reset `situation.row` in the learner, the feedback method and the label credits of `arguments`."""
    arguments.learner.meet(situation)
    arguments.feedback.meet(situation)
    for action in range(arguments.loop_state.label_credits.shape[1]):
        credits = arguments.loop_state.label_credits[situation.row, action]
        credits["right_credit"] = credits["wrong_credit"] = 0.0


@kernel
def apply_label(
    feedback: Feedback,
    situation: Situation,
    action: int,
    sign: int,
    credit: float,
    teacher: int,
    is_demonstration: bool,
    context: PressContext,
) -> None:
    """Give one label to `feedback`. No other code does, whether the label is simulated, live or replayed.

    `core.training.labels.Label` describes the arguments.
    """
    feedback.hear_in_context(situation, action, sign, credit, teacher, context)
    if is_demonstration:
        feedback.record_demonstration(situation, action, teacher)


@kernel
def _close_episode(loop_state: LoopState, episode_status: int, out: Any) -> None:
    """Write the current episode's totals to the episode record `out`, and reset them."""
    position, outcome = loop_state.position[0], loop_state.outcome[0]
    write_episode_record(
        out, outcome["episode_return"], position["episode_step_count"], position["episode_label_count"], episode_status
    )
    outcome["episode_return"] = 0.0
    position["episode_step_count"] = position["episode_label_count"] = 0
