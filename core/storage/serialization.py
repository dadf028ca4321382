"""Converts a snapshot, apart from its history, to and from a JSON header and named arrays. See docs/saves.md."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.agents.spec import parse_agent
from core.domains.registry import rebuild_game
from core.domains.signature import compute_signature, make_game_changed_error, require_same_game, restore_action_names
from core.grid.layout import MAX_BYTES
from core.jit.arrays import Arrays
from core.session.label_log import AnswerEntry
from core.session.learning_curve import CURVE_POINT_DTYPE, CurvePoints, write_running_totals
from core.session.session import Session
from core.session.snapshot import Snapshot
from core.storage import migrations
from core.storage.deltas import FlatSnapshot
from core.storage.npy import decode_npy, encode_npy_header, view_as_bytes
from core.storage.validation import make_invalid_save_error, require_in_interval, restore_validated_snapshot
from core.teachers.base import Teaching
from core.training.builder import get_used_lengths
from core.training.loop_state import LoopState
from core.utils.saved_keys import decode_record, encode_record

type Header = dict[str, Any]

FORMAT_VERSION = 2
MAX_TEACHERS = 100
FLAT_HEADER_KEY = "header"
"""The key of the JSON header in a `FlatSnapshot`."""

_EPISODE_COLUMNS = ["return", "steps", "labels", "ending", "teacher"]
"""The stored columns of consecutive curve points. The others are derived from these, and would not compress."""
_EPISODE_DTYPE = np.dtype([(column, CURVE_POINT_DTYPE[column]) for column in _EPISODE_COLUMNS])


def serialize_snapshot(snapshot: Snapshot) -> tuple[Header, Arrays]:
    """Return the header and the arrays, by entry name, that represent `snapshot`."""
    label_counts = LoopState.from_saved_arrays(snapshot.arrays).label_counts.tolist()
    episode_count, total_return, win_count = snapshot.curve_totals
    header = {
        "version": FORMAT_VERSION,
        "game": snapshot.game.name,
        "layout": snapshot.game.layout,
        "game_marks": compute_signature(snapshot.game),
        "agent": str(snapshot.agent),
        "teaching": encode_record(snapshot.teaching),
        "pace": snapshot.pace,
        "notes": snapshot.metadata,
        "seed": snapshot.seed,
        "labels_by_teacher": dict(zip(snapshot.teacher_names, label_counts, strict=True)),
        "replies": snapshot.answers,
        **_encode_rng_state(snapshot.rng_state),
        "closed_episodes": episode_count,
        "total_return": total_return,
        "total_wins": win_count,
    }
    arrays = {
        "states": snapshot.states,
        **_encode_curve(snapshot.curve_points),
        "labels": snapshot.labels,
        "moves": snapshot.transitions,
        **snapshot.arrays,
    }
    return header, arrays


def deserialize_session(header: Header, arrays: Arrays, omits_logs: bool = False) -> Session:
    """Return the session, with an empty history, that `header` and `arrays` represent.

    Args:
        header: The result of `serialize_snapshot` or of `migrate_v1_header`.
        arrays: The arrays by entry name, in the layout of any release. They are not modified.
        omits_logs: Whether they represent a `Snapshot.without_logs`, which has no curve.

    Raises:
        TrainerError: A value is invalid, or the game has changed. Call this within `translate_decode_errors`, which
            converts the exceptions for missing keys and wrong types.
    """
    session = _create_session(header)
    default = session.snapshot()
    arrays = _migrate_arrays(header["version"], arrays, session, default)
    # A length of None allows any length.
    expected_lengths = dict.fromkeys(session.runner.per_row_array_names, len(arrays["states"])) | dict.fromkeys(
        get_used_lengths(session.runner.learner)
    )
    snapshot = default._replace(
        states=_get_validated_array(arrays, "states", default.states),
        arrays={
            name: _get_validated_array(arrays, name, template, expected_lengths.get(name, len(template)))
            for name, template in default.arrays.items()
        },
        rng_state=default.rng_state | _decode_rng_state(header),
        curve_points=_decode_curve(arrays),
        curve_totals=(int(header["closed_episodes"]), float(header["total_return"]), int(header["total_wins"])),
        labels=_get_validated_array(arrays, "labels", default.labels),
        answers=tuple(
            AnswerEntry(int(tick), int(press), str(text), 1 if sign > 0 else -1)
            for tick, press, text, sign in header["replies"]
        ),
        transitions=_get_validated_array(arrays, "moves", default.transitions),
    )
    restore_validated_snapshot(session, snapshot, omits_logs)
    return session


def flatten_contents(header: Header, arrays: Arrays) -> FlatSnapshot:
    """Return `header` as JSON bytes, and each of `arrays` as its data (`NAME`) and `.npy` header (`NAME.head`)."""
    flat = {FLAT_HEADER_KEY: np.frombuffer(json.dumps(header).encode(), np.uint8)}
    for name, array in arrays.items():
        flat[f"{name}.head"] = np.frombuffer(encode_npy_header(array), np.uint8)
        flat[name] = view_as_bytes(array)
    return flat


def unflatten_contents(flat: FlatSnapshot) -> tuple[Header, Arrays]:
    """Return the header and arrays in `flat`. This inverts `flatten_contents`."""
    names = [name for name in flat if f"{name}.head" in flat]
    arrays = {name: decode_npy(name, b"".join([flat[f"{name}.head"].data, flat[name].data])) for name in names}
    return json.loads(flat[FLAT_HEADER_KEY].tobytes()), arrays


def _create_session(header: Header) -> Session:
    """Return an untrained session with the game, agent, teachers and metadata of `header`."""
    teacher_names = tuple(header["labels_by_teacher"])
    require_in_interval("len(labels_by_teacher)", len(teacher_names), 2, MAX_TEACHERS + 1)
    require_in_interval("len(layout)", len(header["layout"]), 0, MAX_BYTES + 1)
    game = rebuild_game(str(header["game"]), header["layout"])
    game = restore_action_names(game, header.get("game_marks", {}))
    if header["version"] > 1:
        require_same_game(game, header["game_marks"])
    session = Session(
        game,
        parse_agent(header["agent"]),
        decode_record(Teaching, header["teaching"]),
        header["seed"],
        teacher_names,
        is_existing_agent=True,
    )
    session.pace = str(header["pace"])
    session.metadata = dict(header["notes"])
    return session


def _migrate_arrays(version: int, arrays: Arrays, session: Session, default: Snapshot) -> Arrays:
    """Return `arrays`, from a file of `version`, in the layout of `default`, the snapshot of the new `session`."""
    game, states = session.game, arrays["states"]
    arrays = migrations.add_missing_entries(arrays, default.arrays, session.runner.per_row_array_names)
    if not game.layout:
        state_size, action_count = states.shape[1], arrays["ledger.tally"].shape[1]
        if (state_size, action_count) != (len(game.bounds), len(game.actions)):
            raise make_game_changed_error(game, f"it had action_count={action_count} and state_size={state_size}")
    if version > 1:
        return arrays
    # Version 1 stored every column of each curve point, as `curve_sample` does.
    curve = {"curve": np.zeros(0, _EPISODE_DTYPE), "curve_sample": arrays["curve"]}
    logs = migrations.migrate_v1_logs(arrays, default)
    return migrations.migrate_v1_agent(arrays, default.arrays, len(states)) | logs | curve


def _encode_rng_state(rng_state: dict[str, Any]) -> Header:
    """`rng.integers` draws 32 bits, and numpy buffers the other half of the 64. That buffer is `random_spare`."""
    buffer = {"random_spare": rng_state["uinteger"]} if rng_state["has_uint32"] else {}
    return {"random": rng_state["state"]["state"].tolist(), **buffer}


def _decode_rng_state(header: Header) -> dict[str, Any]:
    state = {"state": np.array(header["random"], np.uint64).reshape(4)}
    return {"state": state, "has_uint32": int("random_spare" in header), "uinteger": header.get("random_spare", 0)}


def _encode_curve(points: CurvePoints) -> Arrays:
    """Split `points` into the prefix of consecutive episodes, without derived columns, and the sampled remainder."""
    prefix_length = int(np.count_nonzero(points["episode"] == np.arange(1, len(points) + 1)))
    return {
        "curve": points[:prefix_length][_EPISODE_COLUMNS].astype(_EPISODE_DTYPE),
        "curve_sample": points[prefix_length:],
    }


def _decode_curve(arrays: Arrays) -> CurvePoints:
    episodes = _get_validated_array(arrays, "curve", np.zeros(0, _EPISODE_DTYPE))
    sample = _get_validated_array(arrays, "curve_sample", np.zeros(0, CURVE_POINT_DTYPE))
    points = np.zeros(len(episodes) + len(sample), CURVE_POINT_DTYPE)
    points[len(episodes) :] = sample
    prefix = points[: len(episodes)]
    prefix[_EPISODE_COLUMNS] = episodes
    prefix["episode"] = np.arange(1, len(episodes) + 1)
    write_running_totals(prefix)
    return points


def _get_validated_array(arrays: Arrays, name: str, template: NDArray[Any], length: int | None = None) -> NDArray[Any]:
    """Return `arrays[name]`, which must have the dtype and trailing axes of `template`, and `length` rows if set."""
    array = arrays[name]
    expected_shape = (len(array) if length is None else length, *template.shape[1:])
    if array.shape != expected_shape:
        raise make_invalid_save_error(f"{name}.shape={array.shape} must be {expected_shape}")
    if array.dtype != template.dtype:
        raise make_invalid_save_error(f"{name}.dtype={array.dtype!s:.80} must be {template.dtype}")
    return array
