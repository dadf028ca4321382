"""Applies labels that come from outside the training loop: a person's presses, and batches of logged labels.

Every label, the loop's own included, reaches the feedback method through `loop.apply_label`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from core.agents.base import UNKNOWN_AGE, PressContext
from core.agents.overrides import compute_log_odds, enforce_label_direction, record_label
from core.jit import Floats, Ints
from core.jit.compiler import compile_kernel
from core.jit.situation import PERSON_ID, Situation
from core.training import loop
from core.training.runner import Runner

_MIN_LABELS_TO_COMPILE = 2000
_MIN_BATCH_SIZE, _MAX_POSTERIOR_UPDATES = 16, 100


class Label(NamedTuple):
    """One label, or one transition's share of a delayed press."""

    row: int
    action: int
    sign: int
    credit: float = 1.0
    """The share of the press, in (0, 1]. A negative credit withdraws an earlier label."""
    teacher: int = PERSON_ID
    is_demonstration: bool = False
    age: int = UNKNOWN_AGE
    """See `PressContext.step_age`."""


def apply_labels(
    runner: Runner, labels: Sequence[Label], get_situation: Callable[[int], Situation] | None = None
) -> None:
    """Give the feedback method the `labels` of one press, without updating its posterior or any count.

    Args:
        get_situation: Maps a row to its situation, for a caller that caches them. Defaults to `runner.get_situation`.
    """
    lead_label = _get_lead_label(labels)
    for row, action, sign, credit, teacher, is_demonstration, age in labels:
        situation = (get_situation or runner.get_situation)(row)
        context = PressContext(age, lead_label.row, lead_label.action)
        loop.apply_label(runner.feedback, situation, action, sign, credit, teacher, is_demonstration, context)


def _get_lead_label(labels: Sequence[Label]) -> Label:
    """Return the first of the labels of one press that has the largest credit."""
    return max(labels, key=lambda label: label.credit)


@contextmanager
def update_overrides(runner: Runner, situation: Situation, label: Label, reward_policy: Floats) -> Iterator[None]:
    """Keep the guarantees of `core.agents.overrides` for `label`, which the body of the `with` block applies.

    Args:
        situation: The situation of `label.row`.
        reward_policy: π_R in that state when the label was given.
    """
    if label.teacher != PERSON_ID or (overrides := runner.feedback.get_overrides()) is None:
        yield
        return
    log_odds = compute_log_odds(runner.feedback, situation, label.action, reward_policy)
    record_label(overrides[label.row], label.action, label.sign, label.is_demonstration)
    yield
    enforce_label_direction(runner.feedback, situation, label.action, label.sign, reward_policy, log_odds)


def apply_label_batch(runner: Runner, encoded_labels: Ints, credits: Floats) -> None:
    """Apply and count labels in order, updating the posterior between batches. Many labels run compiled.

    Args:
        encoded_labels: Shape (labels, 5). The columns are row, action, sign, teacher, and 1 for a demonstration.
        credits: Each label's credit.
    """
    runner.enable_rule_inference()
    apply_batch: Callable[..., None] = _apply_batch
    if len(encoded_labels) > _MIN_LABELS_TO_COMPILE:
        runner.switch_to_table()
        if runner.is_compilable:
            apply_batch = compile_kernel(_apply_batch, runner.loop_arguments, encoded_labels, credits)
    batch_size = max(_MIN_BATCH_SIZE, len(encoded_labels) // _MAX_POSTERIOR_UPDATES)
    for start in range(0, len(encoded_labels), batch_size):
        batch = slice(start, start + batch_size)
        apply_batch(runner.loop_arguments, encoded_labels[batch], credits[batch])
        runner.update_posterior()


def _apply_batch(arguments: loop.LoopArguments, encoded_labels: Ints, credits: Floats) -> None:
    for index in range(len(encoded_labels)):
        row, action = encoded_labels[index, 0], encoded_labels[index, 1]
        sign, teacher = encoded_labels[index, 2], encoded_labels[index, 3]
        is_demonstration, credit = encoded_labels[index, 4] == 1, credits[index]
        situation, context = arguments.simulator.get_situation(row), PressContext(0, row, action)
        loop.apply_label(arguments.feedback, situation, action, sign, credit, teacher, is_demonstration, context)
        arguments.loop_state.add_label_credit(row, action, sign, credit)
