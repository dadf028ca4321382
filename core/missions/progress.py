"""A person's best results, stored in their save directory.

A `progress.json` that is corrupt or read-only is never rewritten. Until it is repaired, new results go to
`progress.pending-N.json`, which is read along with it and later merged into it.
"""

import json
import math
from collections import Counter
from itertools import count
from pathlib import Path
from typing import Annotated, Any, NamedTuple

lazy from filelock import FileLock

from core.missions.exam import ExamResult
from core.missions.schema import Mission
from core.utils.atomic_write import inherit_directory_owner, is_read_only, make_directory_durably, replace_atomically
from core.utils.errors import TrainerError, translate_os_errors
from core.utils.saved_keys import SavedAs, encode_record, list_saved_keys

_FILE_NAME, _PENDING_FILE_NAME = "progress.json", "progress.pending-{}.json"
_SECTIONS = ("missions", "scores")
_MAX_BYTES = 1_000_000
type _Content = dict[str, Any]


class BestResult(NamedTuple):
    """A mission's best pass: the most stars, and then the fewest presses."""

    stars: Annotated[int, SavedAs("stars")]
    press_count: Annotated[int, SavedAs("presses")]


class _ProgressFile(NamedTuple):
    path: Path
    content: _Content
    """Both sections, with their valid entries; and any other keys."""
    problem: str
    """Why the file must not be rewritten; empty if it can be."""


class ProgressStore:
    """The progress files in `directory`. Every call reads them again, and writes hold a file lock."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / _FILE_NAME

    def read_best_results(self) -> dict[str, BestResult]:
        """Return the best result of each mission that has been passed, by mission name."""
        entries = _merge_files(self._read_files())["missions"]
        return {name: BestResult(entry["stars"], entry["presses"]) for name, entry in entries.items()}

    def read_best_score(self, game: str) -> float | None:
        """Return the person's best return in manual play of `game`, or None if there is none."""
        score = _merge_files(self._read_files())["scores"].get(game)
        return None if score is None else float(score)

    def find_problem(self) -> str:
        """Return a message that names the first corrupt or read-only file and the cause; "" if there is none."""
        problems = (f"{file.path.name} is left as it is: {file.problem}" for file in self._read_files() if file.problem)
        return next(problems, "")

    def record_result(self, mission: Mission, result: ExamResult) -> bool:
        """Store `result` if it has stars and is the best so far for `mission`. Returns whether it was stored."""
        entry = encode_record(BestResult(result.stars, result.presses))
        return bool(result.stars) and self._record_entry("missions", mission.name, entry)

    def record_score(self, game: str, score: float) -> bool:
        """Store `score` if it is the best so far for `game`. Returns whether it was stored."""
        return self._record_entry("scores", game, float(score))

    def _read_files(self) -> list[_ProgressFile]:
        return [
            _read_file(path) for path in (self._path, *sorted(self._path.parent.glob(_PENDING_FILE_NAME.format("*"))))
        ]

    def _record_entry(self, section: str, name: str, entry: Any) -> bool:
        with translate_os_errors(f"cannot save {self._path}"):
            lock_path = self._path.parent / ".locks" / f"{_FILE_NAME}.guard"
            make_directory_durably(lock_path.parent)
            with FileLock(lock_path):
                inherit_directory_owner(lock_path)
                files = self._read_files()
                content = _merge_files(files)
                if is_best := _is_better(entry, content[section].get(name)):
                    content[section][name] = entry
                    self._write_content(content, files)
                return is_best

    def _write_content(self, content: _Content, files: list[_ProgressFile]) -> None:
        """Write to the first of `files` that has no problem, or else to a new one, and remove those it supersedes."""
        unused_paths = (self._path.with_name(_PENDING_FILE_NAME.format(number)) for number in count(1))
        paths = [file.path for file in files if not file.problem]
        target, *superseded = paths or [next(path for path in unused_paths if not path.exists())]
        with replace_atomically(target) as output_file:
            output_file.write(json.dumps(content, indent=1).encode())
        inherit_directory_owner(target)
        for path in superseded:
            path.unlink()


def _read_file(path: Path) -> _ProgressFile:
    content: _Content = {section: {} for section in _SECTIONS}
    try:
        stored = _parse_file(path)
    except FileNotFoundError:
        return _ProgressFile(path, content, "")
    except json.JSONDecodeError as error:
        return _ProgressFile(path, content, f"line {error.lineno}: {error.msg[0].lower()}{error.msg[1:]}")
    except OSError as error:
        return _ProgressFile(path, content, str(error.strerror).lower())
    except ValueError, RecursionError:
        return _ProgressFile(path, content, "it is not JSON in UTF-8")
    except TrainerError as error:
        return _ProgressFile(path, content, str(error))
    problems = []
    for key, value in stored.items():
        if (section := key.strip().lower()) not in _SECTIONS:
            content[key] = value
        elif not isinstance(value, dict):
            problems.append(f"{section} must be an object")
        else:
            for name, entry in value.items():
                if problem := _validate_entry(section, entry):
                    problems.append(f"{name[:40]!r} {problem}")
                elif section == "scores" or entry["presses"]:  # Release 0.2.0 could record stars for no press.
                    content[section][name] = entry
    if is_read_only(path):
        problems.append("it is read-only")
    return _ProgressFile(path, content, next(iter(problems), ""))


def _parse_file(path: Path) -> _Content:
    if path.stat().st_size > _MAX_BYTES:
        raise TrainerError(f"it has over {_MAX_BYTES:,} bytes")
    if not (content := path.read_bytes()).strip():
        raise TrainerError("it is empty")
    stored = json.loads(content, object_pairs_hook=_build_object)
    if not isinstance(stored, dict):
        raise TrainerError("it must be a JSON object")
    return stored


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return `pairs` as a dict, and reject a duplicate key, of which `json` would drop all but the last value."""
    for key, key_count in Counter(key for key, _ in pairs).most_common(1):
        if key_count > 1:
            raise TrainerError(f"{key[:40]!r} appears twice")
    return dict(pairs)


def _validate_entry(section: str, entry: Any) -> str:
    """Return the requirement of `section` that `entry` violates; "" if it is valid."""
    if section == "scores":
        return "" if type(entry) in (int, float) and abs(entry) < math.inf else "needs a number"
    has_integers = isinstance(entry, dict) and all(type(entry.get(key)) is int for key in list_saved_keys(BestResult))
    is_valid = has_integers and 0 <= entry["stars"] <= 3 and entry["presses"] >= 0
    return "" if is_valid else "needs stars (0 to 3) and presses, as whole numbers"


def _merge_files(files: list[_ProgressFile]) -> _Content:
    """Return the best entry for each name in `files`, with the first file's other keys."""
    merged: _Content = files[0].content | {section: {} for section in _SECTIONS}
    for file in files:
        for section in _SECTIONS:
            entries = file.content[section].items()
            merged[section] |= {name: entry for name, entry in entries if _is_better(entry, merged[section].get(name))}
    return merged


def _is_better(entry: Any, previous: Any) -> bool:
    if previous is None:
        return True
    if isinstance(entry, dict):
        return (entry["stars"], -entry["presses"]) > (previous["stars"], -previous["presses"])
    return bool(entry > previous)
