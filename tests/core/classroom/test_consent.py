"""Appending to a consent log."""

import shutil

from core.classroom.consent import read_consents, record_consent
from tests.core.storage.sessions import FIXTURE_DIRECTORY


def test_record_consent_preserves_a_released_record_that_has_no_final_newline(tmp_path):
    directory = shutil.copytree(FIXTURE_DIRECTORY / "release-0.2.0/class/Li, Ben", tmp_path / "guest")
    path = directory / "consent.jsonl"
    path.write_bytes(path.read_bytes().rstrip())
    record_consent(directory, "A new text.")
    assert list(read_consents(directory)) == ["We record each verdict that you give.", "A new text."]
