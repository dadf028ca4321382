"""A teacher that replays a person's recorded labels to another agent."""

from typing import NamedTuple

import numpy as np

from core.jit import Ints, Rng, State
from core.jit.situation import ORACLE_ID
from core.mdp.simulator import Simulator
from core.mdp.state_index import ABSENT, StateIndex, build_state_index


class Recording(NamedTuple):
    """A person's labels in the order given, as parallel arrays."""

    states: State
    """Shape (labels, state size)."""
    actions: Ints
    signs: Ints
    source: str = ""
    """The name of the save that the labels came from, if any."""


class ReplayTeacher(NamedTuple):
    """A `Teacher` that gives the next unused label recorded for a state-action pair, each time the agent takes it."""

    state_index: StateIndex
    next_offsets: Ints
    """Shape (recorded states, actions): the index in `signs` of the pair's next unused label."""
    end_offsets: Ints
    """Shape (recorded states, actions): the index in `signs` after the pair's last label."""
    signs: Ints
    """The labels, grouped by pair."""
    state: State
    """Scratch."""
    teacher_index: int = ORACLE_ID + 1
    attributed_teacher: int = ORACLE_ID + 1

    def sample_label(self, simulator: Simulator, row: int, action: int, rng: Rng) -> tuple[int, bool, float]:
        simulator.write_state(row, self.state)
        recorded_row = self.state_index.find_row(self.state)
        if recorded_row == ABSENT or self.next_offsets[recorded_row, action] == self.end_offsets[recorded_row, action]:
            return 0, False, 0.0
        self.next_offsets[recorded_row, action] += 1
        return int(self.signs[self.next_offsets[recorded_row, action] - 1]), False, 0.0


def make_replay_teacher(recording: Recording, action_count: int) -> ReplayTeacher:
    """Return a teacher with all the labels of `recording` unused, for a game with `action_count` actions."""
    states, rows = np.unique(recording.states, axis=0, return_inverse=True)
    pairs = rows.ravel() * action_count + recording.actions
    label_counts = np.bincount(pairs, minlength=len(states) * action_count).reshape(len(states), action_count)
    end_offsets = label_counts.cumsum().reshape(label_counts.shape)
    return ReplayTeacher(
        state_index=build_state_index(states, len(states)),
        next_offsets=end_offsets - label_counts,
        end_offsets=end_offsets,
        signs=recording.signs[np.argsort(pairs, kind="stable")].astype(np.int64),
        state=np.zeros(states.shape[1], np.int32),
    )
