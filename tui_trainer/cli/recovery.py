"""Saves the live session after an unexpected exception, which may have left a change half applied."""

import shutil
import tempfile
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from core.interactive.live_session import LiveSession
from core.interactive.timeline import PRESENT_ID
from core.storage.directory import Saves
from core.storage.format import read_save
from core.utils.errors import TrainerError
from tui_trainer.screens.app_state import AppState


class _Integrity(IntEnum):
    UNREADABLE = 0
    READABLE = 1
    RESUMABLE = 2


def save_after_crash(app_state: AppState, live_session: LiveSession) -> str:
    """Write `live_session` unless that would make its save less usable. Return a sentence that states the outcome."""
    location = app_state.describe_save_location(live_session)
    try:
        with tempfile.TemporaryDirectory(prefix="tui-trainer-") as directory:
            candidate_path = Saves(directory).save(live_session.copy_session(PRESENT_ID), "candidate")
            integrity = _check_integrity(candidate_path, app_state)
            if integrity < _Integrity.RESUMABLE and (
                integrity == _Integrity.UNREADABLE or integrity < _check_integrity(live_session.path, app_state)
            ):
                copy_path = _keep_copy(candidate_path, integrity)
                return _describe_failure(live_session, location, "they would not reopen", copy_path)
        live_session.autosave.close()
    except Exception as error:
        return _describe_failure(live_session, location, str(error) if isinstance(error, TrainerError) else repr(error))
    if not live_session.path.exists():
        return "Nothing had been taught, so there was nothing to save."
    caveat = "" if integrity == _Integrity.RESUMABLE else ", but resuming it meets an error too"
    return f"Your teaching is saved in {location}{caveat}."


def _check_integrity(path: Path, app_state: AppState) -> _Integrity:
    """Return how usable the save at `path` is, by resuming a temporary copy of it."""
    integrity = _Integrity.UNREADABLE
    with suppress(Exception), tempfile.TemporaryDirectory(prefix="tui-trainer-") as directory:
        saves = Saves(directory)
        session = read_save(path)
        integrity = _Integrity.READABLE
        with saves.create_handle("copy") as handle:
            test_app_state = AppState(saves, guest=app_state.guest)
            try:
                test_app_state.attach_session(session, handle).presenter.build_view()
            finally:
                test_app_state.release_owner_file()
        integrity = _Integrity.RESUMABLE
    return integrity


def _keep_copy(candidate_path: Path, integrity: _Integrity) -> str | None:
    """Return a private copy of `candidate_path`, whose labels can be exported, or None if it is unreadable."""
    if integrity == _Integrity.UNREADABLE:
        return None
    return shutil.copy(candidate_path, tempfile.mkdtemp(prefix="tui-trainer-"))


def _describe_failure(live_session: LiveSession, location: str, cause: str, copy_path: str | None = None) -> str:
    previous = f"; {location} is as it was last saved" if live_session.path.exists() else ""
    copy = f", and a copy with the changes is {copy_path}" if copy_path else ""
    return f"Your latest changes were NOT saved ({cause}){previous}{copy}."
