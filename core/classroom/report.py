"""Builds a class's report: one row for each save under a directory."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from core.classroom.consent import read_consents
from core.classroom.discovery import DiscoveredSave, discover_saves
from core.classroom.manifest import generate_member_code, read_manifest
from core.domains.registry import get_builtin_boards

REPORT_COLUMNS = (
    *("participant", "save", "condition", "mission", "game", "agent", "episodes", "steps", "labels", "own_labels"),
    *("win_rate", "mean_return", "exams", "passed", "kept", "presses", "stars", "saved", "consented", "problem"),
)
_EXAM_RESULT_TYPES = {"passed": bool, "kept": float, "presses": int, "stars": int}

type ReportRow = dict[str, Any]
"""A value, or None, for each of `REPORT_COLUMNS`."""


class Report(NamedTuple):
    """The rows of a report, with the data for its figure."""

    rows: list[ReportRow]
    curves: list[list[float]]
    """For each row, the mean return in each of up to 60 equal ranges of its episodes."""
    absent_participants: list[str]
    """The members on the roster who have no save."""


def build_report(directory: Path, is_pseudonymized: bool = False) -> Report:
    """Return the report on the saves under `directory`. If `is_pseudonymized`, codes replace every name."""
    saves = discover_saves(directory)
    members = read_manifest(directory).members
    participants = {save.participant for save in saves}
    report = Report(
        rows=[_build_row(save) for save in saves],
        curves=[save.summary.preview if save.summary else [] for save in saves],
        absent_participants=[member.name for member in members if member.keys and member.name not in participants],
    )
    if is_pseudonymized:
        return _pseudonymize_report(report, {member.name: member.code for member in members})
    return report


def _build_row(save: DiscoveredSave) -> ReportRow:
    row: ReportRow = dict.fromkeys(REPORT_COLUMNS) | {"participant": save.participant, "save": save.name}
    if (summary := save.summary) is None:
        return row | {"problem": save.error_message}
    if isinstance(best_result := summary.notes.get("best"), dict):
        for key, expected_type in _EXAM_RESULT_TYPES.items():
            if type(best_result.get(key)) is expected_type:
                row[key] = best_result[key]
    if row["presses"] == 0:  # Release 0.2.0 could record a pass for an agent that no person had taught.
        row |= {"passed": False, "stars": 0}
    if mission := save.get_metadata_text("mission"):
        exam_count = summary.notes.get("exams")
        row |= {"mission": mission, "exams": exam_count if type(exam_count) is int else 0}
    return row | {
        "condition": save.get_metadata_text("condition") or None,
        "game": summary.game,
        "agent": summary.agent,
        "episodes": summary.episodes,
        "steps": summary.steps,
        "labels": sum(summary.labels_by_teacher.values()),
        "own_labels": summary.labels_by_teacher.get("you", 0),
        "win_rate": summary.win_rate,
        "mean_return": summary.mean_return,
        "saved": datetime.fromtimestamp(summary.saved, UTC).isoformat(timespec="seconds"),
        "consented": next(reversed(read_consents(save.path.parent).values()), None),
    }


def _pseudonymize_report(report: Report, codes: dict[str, str]) -> Report:
    """Return `report` with each participant's name replaced by its entry in `codes`, or by a new code.

    A name could also leak through a save's name, a custom board's name, an error message or the order of rows, so these
    are replaced too.
    """
    for name in {row["participant"] for row in report.rows} - codes.keys():
        codes[name] = generate_member_code(codes.values())
    rows, curves = [], []
    save_counts = Counter[str]()
    board_aliases: dict[str, str] = {}
    pairs = zip(report.rows, report.curves, strict=True)
    for row, curve in sorted(pairs, key=lambda pair: (codes[pair[0]["participant"]], pair[0]["saved"] or "")):
        code = codes[row["participant"]]
        save_counts[code] += 1
        replacements = {"participant": code, "save": f"{code}-{save_counts[code]}"}
        if row["problem"]:
            replacements["problem"] = "the save is damaged, or cannot be read"
        elif not row["mission"] and row["game"] not in get_builtin_boards() and not row["game"].startswith("gym:"):
            replacements["game"] = board_aliases.setdefault(row["game"], f"board-{len(board_aliases) + 1}")
        rows.append(row | replacements)
        curves.append(curve)
    return Report(rows, curves, sorted(codes[name] for name in report.absent_participants))
