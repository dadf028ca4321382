"""Finds the saves under a directory, and attributes each to a participant."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from core.missions.schema import resolve_mission_name
from core.session.session import Session
from core.storage.directory import SAVE_SUFFIX
from core.storage.format import NOT_A_SAVE_MESSAGE, SaveSummary, read_save, read_summary
from core.utils.errors import TrainerError, make_unknown_name_error, translate_os_errors


class DiscoveredSave(NamedTuple):
    """A save's file and summary. If the file is unreadable, `summary` is None and `error_message` gives the cause."""

    participant: str
    """The save's subdirectory or, if it has none, its name."""
    path: Path
    summary: SaveSummary | None
    error_message: str = ""

    @property
    def name(self) -> str:
        """The save's name, decoded from its file name."""
        return unquote(self.path.stem)

    def get_metadata_text(self, key: str) -> str:
        """Return the session's metadata value for `key`, or "" if it is missing or not a string."""
        value = self.summary.notes.get(key) if self.summary else None
        return value if isinstance(value, str) else ""


def discover_saves(directory: Path) -> list[DiscoveredSave]:
    """Return the saves at any depth under `directory`, sorted by participant and name. Only headers are read.

    Hidden files and directories are skipped, which excludes deleted saves.
    """

    def raise_error(error: OSError) -> None:
        raise error

    saves = []
    with translate_os_errors(f"cannot read all of {directory}"):
        for parent, subdirectories, file_names in os.walk(directory, onerror=raise_error):
            subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
            relative_parent = "/".join(Path(parent).relative_to(directory).parts)
            for file_name in file_names:
                if file_name.endswith(SAVE_SUFFIX) and not file_name.startswith("."):
                    path = Path(parent, file_name)
                    saves.append(_inspect_save(unquote(relative_parent or path.stem), path))
    return sorted(saves, key=lambda save: (save.participant.casefold(), save.participant, len(save.name), save.name))


def load_participant_sessions(
    directory: Path, mission: str | None = None, game: str | None = None
) -> tuple[dict[str, list[Session]], list[DiscoveredSave]]:
    """Load the saves under `directory` that have labels from their own participant.

    Args:
        directory: A class's directory, or any directory of saves.
        mission: If set, only saves of this mission are loaded.
        game: If set, only saves of this game are loaded.

    Returns:
        The sessions by participant, and the saves that could not be read.

    Raises:
        TrainerError: No save can be loaded, or the saves are of several missions and no filter is set.
    """
    saves = discover_saves(directory)
    selected = [save for save in saves if save.summary and save.summary.labels_by_teacher.get("you")]
    if not selected:
        raise TrainerError(f"no save under {directory} holds labels from a person")
    if mission is not None:
        mission_stems = [Path(save.get_metadata_text("mission")).stem for save in selected]
        selected = _filter_saves(selected, "mission", mission_stems, Path(resolve_mission_name(mission)).stem)
    if game is not None:
        selected = _filter_saves(
            selected, "game", [save.summary.game if save.summary else "" for save in selected], game
        )
    elif len(mission_names := sorted({save.get_metadata_text("mission") or "free play" for save in selected})) > 1:
        raise TrainerError(f"{directory} holds {', '.join(mission_names)}; choose with --mission or --game")
    sessions: dict[str, list[Session]] = {}
    unreadable = [save for save in saves if save.error_message]
    for save in selected:
        try:
            session = read_save(save.path)
            sessions.setdefault(save.participant, []).append(session)
        except TrainerError as error:
            unreadable.append(save._replace(error_message=_format_cause(error, save.path)))
    if not sessions:
        raise TrainerError(f"{unreadable[-1].path}: {unreadable[-1].error_message}")
    return sessions, unreadable


def _inspect_save(participant: str, path: Path) -> DiscoveredSave:
    if not path.is_file():  # Opening a FIFO would block indefinitely.
        return DiscoveredSave(participant, path, None, NOT_A_SAVE_MESSAGE)
    try:
        return DiscoveredSave(participant, path, read_summary(path))
    except TrainerError as error:
        return DiscoveredSave(participant, path, None, _format_cause(error, path))


def _format_cause(error: TrainerError, path: Path) -> str:
    """Return the message of `error` without `path`."""
    return str(error).replace(f"{path}: ", "it: " if str(error).startswith("cannot read") else "")


def _filter_saves(saves: list[DiscoveredSave], field: str, values: list[str], expected: str) -> list[DiscoveredSave]:
    """Return the `saves` whose entry in `values` is `expected`. If there is none, raise an error that names `field`."""
    if expected not in values:
        raise make_unknown_name_error(field, expected, sorted(set(values) - {""}))
    return [save for save, value in zip(saves, values, strict=True) if value == expected]
