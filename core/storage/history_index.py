"""Encodes and decodes `history.json`: a session's checkpoints and presses, apart from their snapshots."""

from collections.abc import Sequence
from typing import Any, get_type_hints

import numpy as np

from core.domains.game import EPISODE_STATUS_NAMES, Game
from core.jit import State
from core.session.snapshot import LazySnapshot, Press, SessionHistory
from core.session.types import Answer, Checkpoint, LabelEffect, Transition
from core.storage.validation import (
    MAX_TIMESTAMP,
    require_in_interval,
    require_legal_action,
    require_valid,
    require_valid_states,
)
from core.utils.saved_keys import encode_record, list_saved_keys

type HistoryIndex = dict[str, Any]

HISTORY_INDEX_ENTRY = "history.json"
_CHECKPOINT_FIELD_TYPES = dict(zip(list_saved_keys(Checkpoint), get_type_hints(Checkpoint).values(), strict=True))


def list_lazy_snapshots(history: SessionHistory) -> list[LazySnapshot]:
    """Return the snapshots of `history` in storage order: checkpoints by ID, undo newest first, replay origin."""
    snapshots = [snapshot for _, snapshot in history.checkpoints]
    snapshots += [press.snapshot_before for press in reversed(history.presses)]
    if history.replay_origin:
        snapshots.append(history.replay_origin)
    return snapshots


def build_history_index(history: SessionHistory) -> HistoryIndex:
    """Return the JSON-serializable index of `history`."""
    return {
        "points": [
            encode_record(checkpoint) | {"steps": snapshot.step_count} for checkpoint, snapshot in history.checkpoints
        ],
        "parent": history.parent_id,
        "taught": history.has_new_presses,
        "undo": [
            {"steps": press.snapshot_before.step_count, **_encode_press_result(press.result)}
            for press in reversed(history.presses)
        ],
        "opening": history.replay_origin and history.replay_origin.step_count,
    }


def build_history(index: HistoryIndex, snapshots: Sequence[LazySnapshot], game: Game) -> SessionHistory:
    """Return the history with this `index` and `snapshots` (in storage order), validated against `game`."""
    remaining = iter(snapshots)
    checkpoints = tuple((checkpoint, next(remaining)) for checkpoint in decode_checkpoints(index))
    presses = [Press(next(remaining), _decode_press_result(entry, game)) for entry in index["undo"]]
    return SessionHistory(
        checkpoints=checkpoints,
        parent_id=int(index["parent"]),
        has_new_presses=bool(index["taught"]),
        presses=tuple(reversed(presses)),
        replay_origin=next(remaining, None),
    )


def decode_checkpoints(index: HistoryIndex) -> list[Checkpoint]:
    """Return the checkpoints in `index`. Raises TrainerError unless IDs count from 1 and parents precede children."""
    checkpoints = []
    for position, entry in enumerate(index["points"]):
        checkpoint = Checkpoint(*(field_type(entry[key]) for key, field_type in _CHECKPOINT_FIELD_TYPES.items()))
        name = f"points[{position}]"
        require_valid(checkpoint.id == position + 1, f"{name}.id={checkpoint.id} must be {position + 1}")
        require_in_interval(f"{name}.parent", checkpoint.parent, 0, checkpoint.id)
        require_in_interval(f"{name}.time", checkpoint.time, 0, MAX_TIMESTAMP)
        require_in_interval(f"{name}.episodes", checkpoint.episodes, 0, 2**63)
        checkpoints.append(checkpoint)
    require_in_interval("parent", int(index["parent"]), 0, len(checkpoints) + 1)
    return checkpoints


def _encode_press_result(result: LabelEffect | Answer) -> dict[str, Any]:
    if isinstance(result, Answer):
        return encode_record(result)
    shares = [(_encode_transition(transition), credit) for transition, credit in result.shares]
    return encode_record(result) | {"move": _encode_transition(result.move), "shares": shares}


def _decode_press_result(entry: dict[str, Any], game: Game) -> LabelEffect | Answer:
    if "guess" in entry:
        return Answer(str(entry["guess"]), bool(entry["right"]))
    shares = tuple((_decode_transition(values, game), float(credit)) for values, credit in entry["shares"])
    transition = _decode_transition(entry["move"], game)
    return LabelEffect(0, transition, int(entry["sign"]), float(entry["before"]), float(entry["after"]), shares)


def _encode_transition(transition: Transition) -> list[Any]:
    return [
        transition.step,
        transition.episode,
        transition.action,
        transition.reward,
        transition.ending,
        transition.state.tolist(),
        None if transition.after is None else transition.after.tolist(),
    ]


def _decode_transition(values: list[Any], game: Game) -> Transition:
    step, episode, action, reward, episode_status, state_values, next_state_values = values
    state = _decode_state(state_values, game)
    next_state = None if next_state_values is None else _decode_state(next_state_values, game)
    require_valid_states("undo.move", np.stack([state, state if next_state is None else next_state]), game)
    require_in_interval("undo.move.episode_status", episode_status, 0, len(EPISODE_STATUS_NAMES))
    require_legal_action("undo.move.action", action, state, game)
    return Transition(int(step), int(episode), state, int(action), next_state, float(reward), int(episode_status))


def _decode_state(values: list[int], game: Game) -> State:
    return np.array(values, np.int32).reshape(len(game.bounds))
