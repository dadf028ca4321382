"""The durability of a write."""

import os

from core import Session


def test_write_syncs_the_file_before_the_rename_and_the_directory_after(saves, monkeypatch):
    sync_calls = []
    with saves.create_handle("a") as handle:

        def record_sync(descriptor):
            sync_calls.append((os.fstat(descriptor).st_ino, handle.path.exists()))

        monkeypatch.setattr(os, "fsync", record_sync)
        handle.write(Session().snapshot())
    assert sync_calls == [(handle.path.stat().st_ino, False), (saves.directory.stat().st_ino, True)]
