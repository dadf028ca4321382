"""Rewinds a runner's feedback method to a snapshot, and replays logged transitions to it, for relabelling."""

from core.agents.base import Feedback
from core.jit.arrays import Arrays, copy_arrays
from core.jit.situation import NO_TEACHER_ID, ORACLE_ID
from core.training import loop
from core.training.builder import get_used_lengths
from core.training.labels import Label, apply_labels
from core.training.runner import Runner


def can_replay_labels_alone(runner: Runner) -> bool:
    """Return whether a person's logged labels suffice to rebuild the feedback method, with no transitions.

    That holds if the method stores each teacher's labels separately, and no simulated label is attributed to a person.
    """
    has_unlogged_labels = bool(runner.recording) or runner.loop_state.has_simulated_person_labels
    return bool(runner.feedback.teacher_axes) and not has_unlogged_labels


def rewind_feedback(runner: Runner, arrays: Arrays, row_count: int, keep_oracle_labels: bool) -> None:
    """Restore the feedback method from a snapshot, and the learner too if labels change its reward.

    Args:
        arrays: The snapshot's arrays.
        row_count: The snapshot's number of states. Later states are reset.
        keep_oracle_labels: Whether the oracle's slices of the per-teacher arrays keep their current values.
    """
    learner, feedback = runner.learner, runner.feedback
    rewinds_learner = _adds_reward_bonus(runner)
    live_arrays = runner.get_arrays()
    oracle_views = [
        live_arrays[f"feedback.{field}"].swapaxes(0, axis)[ORACLE_ID, ...]
        for field, axis in (feedback.teacher_axes.items() if keep_oracle_labels else ())
    ]
    oracle_values = [view.copy() for view in oracle_views]
    for situation in map(runner.get_situation, range(row_count, runner.row_count)):
        feedback.meet(situation)
        if rewinds_learner:
            learner.meet(situation)
    live_arrays = runner.get_arrays()  # Resetting a state can change the lengths in use.
    for name in get_used_lengths(learner) if rewinds_learner else ():
        live_arrays[name][:] = 0
    prefixes = ("feedback.", "learner.") if rewinds_learner else ("feedback.",)
    copy_arrays(live_arrays, {name: array for name, array in arrays.items() if name.startswith(prefixes)})
    learner.set_reward_enabled(runner.teaching.reward)
    for view, values in zip(oracle_views, oracle_values, strict=True):
        view[...] = values
    feedback.refresh_scratch()


def replay_simulated_label(runner: Runner, row: int, action: int, sign: int, observer: int) -> None:
    """Replay a simulated teacher's label (`sign`, or 0 for none), and that `observer` observed `action` in `row`."""
    if sign:
        is_observers_label = observer != NO_TEACHER_ID and not runner.recording
        teacher = observer if is_observers_label else runner.loop_arguments.teacher.teacher_index
        apply_labels(runner, [Label(row, action, sign, teacher=teacher, age=0)])
    if observer != NO_TEACHER_ID:
        runner.feedback.record_observed_action(runner.get_situation(row), action, observer)


def replay_transition(
    runner: Runner, row: int, next_row: int, action: int, shaped_reward: float, episode_status: int
) -> None:
    """Replay one transition to the components that `rewind_feedback` restored.

    That is the feedback method, and the learner too if labels change its reward. `shaped_reward` excludes the feedback
    method's bonus, which is recomputed.
    """
    runner.ensure_capacity()
    learner, feedback = runner.learner, runner.feedback
    if _adds_reward_bonus(runner):
        situation, next_situation = runner.get_situation(row), runner.get_situation(next_row)
        loop.learn_transition(learner, feedback, situation, action, shaped_reward, next_situation, episode_status)
    elif type(feedback).record_step is not Feedback.record_step:  # The base method does nothing.
        feedback.record_step(runner.get_situation(row), action, bool(episode_status))


def _adds_reward_bonus(runner: Runner) -> bool:
    return type(runner.feedback).get_reward_bonus is not Feedback.get_reward_bonus
