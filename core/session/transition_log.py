"""The log of the transitions that `Session.step` made, with the agent's policies at each.

A session's logical clock has two ticks for each step: it is 2n - 1 once step n is taken, and 2n once that step is
learned from.
"""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from core.domains.game import ActionHistory, Game
from core.domains.live_game import LiveGame
from core.jit import State
from core.jit.situation import NO_TEACHER_ID
from core.session.records import Entries, Entry, RecordLog, make_policy_fields
from core.session.types import Transition

_RECENT_TRANSITION_COUNT = 5000
"""This many of the latest transitions are always kept. Older ones are kept only if a person labelled their episode."""


def make_transition_dtype(game: Game) -> np.dtype[np.void]:
    """Return the dtype of a transition entry for `game`. It is part of the save format."""
    return np.dtype(
        [
            ("step", "<i8"),
            ("episode", "<i8"),
            ("luck", "<f8"),  # The uniform sample of the step; in a live game, that of the episode.
            ("payoff", "<f8"),  # The game's reward.
            ("paid", "<f8"),  # The shaped reward, with the teacher's adjustment.
            ("row", "<i4"),
            ("next_row", "<i4"),
            ("action", "i1"),
            ("ending", "i1"),  # The episode status.
            ("verdict", "i1"),  # The result of `encode_label_and_observer`.
            *([("turn", "<i4")] if isinstance(game, LiveGame) else []),  # The step's number within its episode.
            *make_policy_fields(len(game.actions)),  # The policies before the step; NaN if they were not computed.
        ]
    )


def encode_label_and_observer(sign: int, observer: int) -> int:
    """Pack a simulated teacher's label `sign` (or 0) and the step's `observer` as sign + 4·(observer + 1).

    With no observer the code equals `sign`, as in older saves.
    """
    return sign + 4 * (observer - NO_TEACHER_ID)


def decode_label_and_observer(code: int) -> tuple[int, int]:
    """Return the sign and the observer that `encode_label_and_observer` packed as `code`."""
    quotient, remainder = divmod(code + 1, 4)
    return remainder - 1, quotient + NO_TEACHER_ID


def get_execution_tick(step: int) -> int:
    """Return the tick at which step number `step` has been taken but not learned from."""
    return 2 * step - 1


class TransitionLog(RecordLog):
    """Entries with the dtype of `make_transition_dtype`, in step order. There may be gaps."""

    def get_step_range(self, first_step: int, last_step: int) -> Entries:
        """Return a view of the logged entries from `first_step` to `last_step`, inclusive."""
        return self.entries[self._find_index(first_step) : self._find_index(last_step + 1)]

    def get_action_history(self, entry: Entry) -> ActionHistory | None:
        """Return a live game's episode up to and including `entry`, or None if any of its steps is not logged."""
        entries = self.get_step_range(int(entry["step"] - entry["turn"]) + 1, int(entry["step"]))
        if len(entries) != entry["turn"]:
            return None
        return ActionHistory(float(entry["luck"]), entries["action"].tobytes())

    def prune_unlabelled_episodes(self, labels: Entries) -> None:
        """Periodically drop the old transitions of episodes that have no entry in `labels`. Call it after each step."""
        entries = self.entries
        if entries["step"][-1] % _RECENT_TRANSITION_COUNT == 0 and len(entries) > _RECENT_TRANSITION_COUNT:
            is_recent = np.arange(len(entries)) >= len(entries) - _RECENT_TRANSITION_COUNT
            self.filter_entries(is_recent | np.isin(entries["episode"], labels["episode"]))

    def _find_index(self, step: int) -> int:
        """Return the index of the first entry at or after `step`."""
        return int(np.searchsorted(self.entries["step"], step))


class TransitionSequence(Sequence[Transition]):
    """A view of logged `entries` of `game`, which builds each `Transition` on access.

    Args:
        states: The state of each row.
        full_log: The log that `entries` is a slice of, if it is one.
    """

    def __init__(self, game: Game, entries: Entries, states: State, full_log: TransitionLog | None = None) -> None:
        self._game, self._entries, self._states = game, entries, states
        self._full_log = TransitionLog(entries) if full_log is None else full_log

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Transition]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Transition: ...
    @overload
    def __getitem__(self, index: slice) -> TransitionSequence: ...
    def __getitem__(self, index: int | slice) -> Transition | TransitionSequence:
        if isinstance(index, slice):
            return TransitionSequence(self._game, self._entries[index], self._states, self._full_log)
        entry = self._entries[index]
        state, action = self._states[entry["row"]].copy(), int(entry["action"])
        if isinstance(self._game, LiveGame):
            next_state = self._states[entry["next_row"]].copy()
            action_history = self._full_log.get_action_history(entry)
        else:
            next_state = self._game.sample_next_state(state, action, entry["luck"])
            action_history = None
        return Transition(
            step=int(entry["step"]),
            episode=int(entry["episode"]),
            state=state,
            action=action,
            after=next_state,
            reward=float(entry["payoff"]),
            ending=int(entry["ending"]),
            action_history=action_history,
        )
