"""Stores finished runs under a digest of all their inputs, so that results of different code are never mixed.

SQLite makes each write atomic, however the process ends.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.agents.custom_adapters import CustomAdapter
from core.domains.game import Game, cache_per_game
from core.domains.live_game import LiveGame
from core.domains.registry import rebuild_game
from core.domains.signature import compute_signature
from core.experiments.output import get_package_versions
from core.experiments.trial import Trial
from core.jit import Floats
from core.jit.fingerprint import fingerprint_class
from core.mdp.transition_table import try_tabulate_game
from core.teachers.custom import CustomTeacherSettings
from core.utils.digests import compute_digest, compute_engine_digest
from core.utils.errors import TrainerError, translate_os_errors

_loaded_plugin_digests: dict[str, str] = {}
"""Each plug-in's digest when this process first read it. A plug-in is loaded once, so later edits do not apply."""
_STORE_FILE = "runs.sqlite"
_INITIALIZE_SQL = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS runs (cell TEXT, seed INTEGER, numbers BLOB, PRIMARY KEY (cell, seed));
    COMMIT;
"""


class Provenance(NamedTuple):
    """Identifies the code that produces a sweep: SHA-256 digests of the engine and plug-ins, and package versions."""

    engine: str
    plugins: dict[str, str]
    versions: dict[str, str]

    @classmethod
    def from_cells(cls, cells: list[Trial]) -> Provenance:
        """Return the provenance of `cells` in this process."""
        plugin_digests = {path: _compute_plugin_digest(path) for path in cells[0].plugins}
        return cls(compute_engine_digest(), plugin_digests, get_package_versions(cells))

    def compute_keys(self, cells: list[Trial]) -> dict[Trial, str]:
        """Return a digest of all the inputs of each cell's runs but the seed.

        Moving a plug-in, or adding a game to the sweep, changes no key. A name can be registered again with another
        class, so each key covers the classes that the cell's names resolve to now.
        """
        get_class_digest = cache(fingerprint_class)
        keys = {}
        for cell in cells:
            versions = self.versions | {"gymnasium": self.versions["gymnasium"] if cell.game.startswith("gym:") else ""}
            game_digest = _compute_game_digest(rebuild_game(cell.game, cell.layout))
            inputs = cell.game, cell.layout, game_digest, str(cell.agent), asdict(cell.teaching), cell.episodes
            class_digests = list(map(get_class_digest, _list_component_classes(cell)))
            code = self.engine, list(self.plugins.values()), class_digests, sorted(versions.items())
            keys[cell] = compute_digest(repr((inputs, code)).encode())
        return keys

    def require_local_match(self) -> None:
        """Raise `TrainerError` if this process has other code. A worker may be remote, or predate an edit."""
        if self.engine != compute_engine_digest():
            raise TrainerError("a worker has other code for tui-trainer; install the same version, and restart it")
        for path, expected_digest in self.plugins.items():
            if _compute_plugin_digest(path) != expected_digest:
                raise TrainerError(f"a worker's copy of the plug-in {path} differs from this one")


def _list_component_classes(cell: Trial) -> list[type]:
    """Return the learner, feedback and teacher classes of `cell`, with each adapter replaced by the user's class."""
    classes: list[type] = list(cell.agent.component_classes)
    if isinstance(teacher_settings := cell.teaching.settings, CustomTeacherSettings):
        classes.append(teacher_settings.adapter)
    return [cls.custom_class if issubclass(cls, CustomAdapter) else cls for cls in classes]


@cache_per_game
def _compute_game_digest(game: Game) -> str:
    """Identify a game that is defined in code by its behaviour, since its name can be registered again."""
    if game.layout and not game.name.startswith("gym:"):
        return ""
    properties: list[object] = [
        compute_signature(game),
        game.step_cap,
        game.discount,
        game.highest_value,
        game.lowest_value,
    ]
    if isinstance(game, LiveGame):
        properties.append(game.fingerprint)
    elif table := try_tabulate_game(game):
        arrays = table.outcome_offsets, table.outcomes, table.potentials, table.features
        properties += [compute_digest(array.tobytes()) for array in arrays]
    return compute_digest(repr(properties).encode())


def _compute_plugin_digest(path: str) -> str:
    with translate_os_errors(f"cannot read the plug-in {path}"):
        digest = compute_digest(Path(path).read_bytes())
    if _loaded_plugin_digests.setdefault(path, digest) != digest:
        raise TrainerError(f"the plug-in {path} has changed since it was loaded; start again, and restart any workers")
    return digest


class Store:
    """The run summaries of a sweep, by cell key and seed. A key is from `Provenance.compute_keys`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def read_runs(self, key: str) -> dict[int, Floats]:
        """Return the summaries that are stored under `key`, by seed."""
        rows = self._database.execute("SELECT seed, numbers FROM runs WHERE cell = ?", [key])
        return {seed: np.frombuffer(blob, "<f8") for seed, blob in rows}

    def add_runs(self, key: str, seeds: list[int], summaries: Floats) -> None:
        """Store one row of `summaries` for each of `seeds` under `key`, in one transaction."""
        with self._database:
            rows = [(key, seed, summary.tobytes()) for seed, summary in zip(seeds, summaries, strict=True)]
            self._database.executemany("INSERT INTO runs VALUES (?, ?, ?)", rows)

    def delete_runs(self, key: str) -> None:
        """Delete every run that is stored under `key`."""
        with self._database:
            self._database.execute("DELETE FROM runs WHERE cell = ?", [key])


@contextmanager
def open_store(directory: Path | None) -> Iterator[Store]:
    """Yield the store in `directory`, creating it if necessary, under an exclusive lock. With None, it is in memory.

    Raises:
        TrainerError: `directory` has other files and no store, or its store is locked, corrupt or unwritable.
    """
    if directory:
        with translate_os_errors(f"cannot write in {directory}"):
            directory.mkdir(parents=True, exist_ok=True)
            has_store = (directory / _STORE_FILE).exists()
            if not has_store and any(not file.name.startswith(".") for file in directory.iterdir()):
                raise TrainerError(f"{directory} holds files that are not a sweep's; choose a new or empty directory")
    path = directory.absolute() / _STORE_FILE if directory else ":memory:"
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript(_INITIALIZE_SQL)
            yield Store(database)
    except sqlite3.OperationalError as error:
        is_locked = error.sqlite_errorname.startswith("SQLITE_BUSY")
        raise TrainerError(f"another sweep is running in {directory}" if is_locked else f"{path}: {error}") from None
    except sqlite3.DatabaseError:
        raise TrainerError(f"{path} is damaged; delete its directory to start again") from None
