"""Formats numbers, actions, teachers and results as short text for the interface."""

import time
from collections.abc import Sequence
from pathlib import Path

from core.domains.game import CUT_OFF, LOST, TERMINATED, WON
from core.interactive.views import BoardView, PerformanceSummary, PolicyView, ReportCard, SessionView
from core.session.types import ActionStatistics, Checkpoint, PolicyChange
from core.storage.format import SaveSummary
from core.teachers.base import Teaching
from tui_trainer.terminal.styling import Span, measure_width

# Both are keyed by the kind of approximate oracle.
_APPROXIMATE_ORACLE_NAMES = {"search": "search bot", "learned": "learned teacher"}
_UNSOLVED_REASONS = {"search": "this board is too large to solve", "learned": "this game has no table to solve"}
_EPISODE_STATUS_SPANS = {
    WON: (" and WON", "bold good"),
    LOST: (" and LOST", "bold bad"),
    CUT_OFF: (" and RAN OUT OF TIME", "bold bad"),
    TERMINATED: (" and the game ENDED", "bold"),
}
# The text for players that replaces each feedback method's formula and column title.
_FORMULA_DESCRIPTIONS = {
    "π: best of Q + B·H": "y/n adds a bonus to a move",
    "π: takeover, else π_R": "y/n takes over at times",
    "π = π_R, paid R + B·H": "y/n is paid as extra score",
    "π: best Ĥ, ties by π_R": "best liked; score on a tie",
    "π = π_R: labels are not used": "score alone; y/n is ignored",
}
_COLUMN_TITLES = {"π_F": "taught π_F", "π_θ": "taught π_θ", "B·H": "bonus B·H", "Ĥ": "liked Ĥ"}
PACE_DESCRIPTIONS = {"step": "it moves, you judge", "veto": "it asks, then moves", "ask": "it asks when unsure"}
_MIN_DISPLAYED_PROBABILITY = 0.005
"""Any smaller value rounds to zero at two decimals."""
_SMALL_PRODUCT = 0.03


def format_compact(number: float) -> str:
    """Return `number` in about five characters, with the suffix k, M or G if it is large."""
    magnitude = abs(number)
    for scale, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if magnitude >= max(scale, 1e4) or (magnitude >= scale and number % scale == 0):
            decimal_count = 0 if magnitude >= 99.5 * scale else 1
            return f"{number / scale:.{decimal_count}f}".removesuffix(".0") + suffix
    if magnitude >= 20 or number == round(number):
        return f"{number:z.0f}"
    return f"{number:z.1f}" if magnitude >= 5 else f"{number:z.2f}"


def format_confidence(probability: float) -> str:
    """Return `probability` as a percentage of at most 99, so that a hypothesis is never shown as certain."""
    return f"{min(probability, 0.99):.0%}"


def format_win_rate(win_rate: float | None) -> str:
    """Return `win_rate` as a percentage, or "-" if it is None."""
    return "-" if win_rate is None else f"{win_rate:.0%}"


def format_signed(number: float) -> str:
    """Return `format_compact(number)`, with a plus sign if `number` is positive."""
    return ("+" if number > 0 else "") + format_compact(number)


def is_policy_conflict(options: Sequence[ActionStatistics]) -> bool:
    """Return whether π_R × π_F would be displayed as 0.00 for all of `options`."""
    return max(option.product for option in options) < _MIN_DISPLAYED_PROBABILITY


def needs_extra_precision(option: ActionStatistics, options: Sequence[ActionStatistics]) -> bool:
    """Return whether two decimals would hide how the product of `option`, normalized over `options`, gives its π."""
    has_small_product = option.product < _SMALL_PRODUCT and option.combined >= _MIN_DISPLAYED_PROBABILITY
    return is_policy_conflict(options) or has_small_product


def format_probability(probability: float, has_extra_precision: bool = False) -> str:
    """Return `probability` in at most five characters.

    It has two decimals, except that with `has_extra_precision` a value below 0.1 has three, or an exponent.
    """
    if not (has_extra_precision and 1e-99 <= probability < 0.0995):
        return f"{probability:.2f}"
    if probability >= 0.0005:
        return f"{probability:.3f}".removeprefix("0")
    return f"{probability:.0e}".replace("e-0", "e-")


def format_two_digits(number: float) -> str:
    """Return `number` to two significant digits."""
    return f"{number:#.2g}".replace("e-0", "e-") if number else "0"


def describe_combination_rule(view: PolicyView) -> str:
    """Return a short description of how the feedback method in `view` computes π."""
    if view.is_product:
        return "a clash: least tiny wins" if is_policy_conflict(view.options) else "score × teaching, rescaled"
    return _FORMULA_DESCRIPTIONS.get(view.formula, view.formula)


def format_column_title(column_title: str) -> str:
    """Return a feedback method's `column_title`, with a descriptive prefix if it is a known symbol."""
    return _COLUMN_TITLES.get(column_title, column_title)


def describe_press(change: PolicyChange) -> str:
    """Return a phrase that names the key that caused `change`, and the action that it affected."""
    action_name = change.action_statistics[0].name
    if change.is_answer:
        return f"your {'g' if change.is_right else 'b'}, as it bore on “{action_name}”"
    return f"your {'y' if change.is_right else 'n'} to “{action_name}”"


def format_age(timestamp: float) -> str:
    """Return the time since the Unix time `timestamp`, in whole days, hours or minutes."""
    age_seconds = max(time.time() - timestamp, 0)
    for unit_seconds, unit in (86400, "d"), (3600, "h"), (60, "min"):
        if age_seconds >= unit_seconds:
            return f"{age_seconds // unit_seconds:.0f} {unit} ago"
    return "just now"


def describe_save(summary: SaveSummary) -> str:
    """Return one line with the agent, game, episode count, label count and age in `summary`."""
    episodes = format_count(summary.episodes, "game")
    labels = format_count(sum(summary.labels_by_teacher.values()), "label")
    return f"{summary.agent} on {summary.game}: {episodes}, {labels}, {format_age(summary.saved)}"


def describe_save_directory(directory: Path, has_saves: bool) -> list[Span]:
    """Return a line that gives the absolute path of `directory`, and says that it is empty unless `has_saves`."""
    return [(f"{'Saves are' if has_saves else 'No saves yet'} in {directory.absolute()}", "quiet")]


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, which gets a plural "s" unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_checkpoint(checkpoint: Checkpoint) -> str:
    """Return the name of `checkpoint`, or the reason for its creation if it has none."""
    return checkpoint.name or checkpoint.reason


def describe_action(board: BoardView) -> list[Span]:
    """Return the intended or executed action of `board`, and how the episode ended if it did."""
    if board.previous_cell is None:
        return [("Wants ", ""), (board.action_name, "bold")]
    spans = [("Chose ", ""), (board.action_name, "bold")]
    if board.episode_status:
        spans.append(_EPISODE_STATUS_SPANS[board.episode_status])
    return spans


def describe_teacher(teaching: Teaching, approximate_oracle_kind: str = "") -> Span:
    """Return the teacher of `teaching`, with L and C if simulated. `approximate_oracle_kind` renames the oracle."""
    if not teaching.is_simulated:
        return "you teach" if teaching.teacher == "you" else "no teacher", "feedback"
    teacher_name = f"{teaching.name} bot"
    if approximate_oracle_kind and teaching.name == "oracle":
        teacher_name = _APPROXIMATE_ORACLE_NAMES[approximate_oracle_kind]
    return f"{teacher_name} speaks {teaching.likelihood:.0%}, right {teaching.consistency:.0%}", "teal"


def build_title_spans(view: SessionView, width: int) -> tuple[list[Span], list[Span]]:
    """Return the left title of `view` (its name and agent) and its right title (its teacher and pace).

    The result is the longest variant that is narrower than `width`, or the shortest if none is.
    """
    teacher = describe_teacher(view.teaching, view.approximate_oracle_kind)
    if view.pace == "turbo" and not view.teaching.is_simulated:
        teacher = "by itself", "feedback"
    pace_text = f"  {view.pace}"
    if view.pace == "turbo":
        pace_text += f" {format_compact(round(view.turbo_steps_per_second))}/s"
    elif view.pace == "play":
        pace_text += f" {view.speed:g} steps/s"
    short_right = long_right = [teacher, (pace_text, "bold")]
    if view.pace in PACE_DESCRIPTIONS and not view.teaching.is_simulated:
        long_right = [*short_right, (f": {PACE_DESCRIPTIONS[view.pace]}", "")]
    long_left = [(view.name, "bold accent"), ("  agent ", "quiet"), (view.agent, "")]
    short_left = [(view.name, "bold accent"), (f"  {view.agent}", "")]
    for left, right in (long_left, long_right), (short_left, long_right):
        if measure_width([*left, *right]) < width:
            return left, right
    return short_left, short_right


def build_report_rows(card: ReportCard, save_name: str) -> list[tuple[str, str]]:
    """Return the heading and the text of each row of `card`. The last row gives `save_name`, unless that is empty."""
    counters = card.counters
    teacher_names = {"oracle": "the learned teacher"} if card.approximate_oracle_kind == "learned" else {}
    label_counts = [
        f"{count:,} from {teacher_names.get(teacher, teacher)}" for teacher, count in counters.labels.items() if count
    ]
    rows = [
        ("Agent", f"{card.agent} on {card.game}"),
        ("Played", f"{format_count(counters.episodes, 'game')}, {format_count(counters.steps, 'step')}"),
        ("Labels", ", ".join(label_counts) or "none"),
    ]
    for hypothesis in card.hypotheses[:2]:
        rows.append(("Your wish", f"{hypothesis.text} ({format_confidence(hypothesis.chance)})"))
    if card.taught:
        rows.append(("Your agent", _describe_performance(card.taught)))
        rows.append(("Untaught twin", _describe_performance(card.untaught)))
        twin_episode_count = card.untaught.episode_count if card.untaught else 0
        if twin_episode_count < counters.episodes:
            rows.append(("", f"but it has had time for only {format_count(twin_episode_count, 'game')}"))
    if card.optimum:
        optimal_return, win_rate = card.optimum
        win_rate_text = "" if win_rate is None else f"; playing for that wins {win_rate:.0%}"
        rows.append(("Best possible", f"score {format_compact(optimal_return)} on average{win_rate_text}"))
    elif card.approximate_oracle_kind:
        rows.append(("Best possible", f"unknown: {_UNSOLVED_REASONS[card.approximate_oracle_kind]}"))
    if card.teacher_return is not None:
        teacher_return = format_compact(card.teacher_return)
        rows.append(("Bot teacher", f"score {teacher_return} on average when the teacher plays alone"))
    if save_name:
        rows.append(("Saved as", save_name))
    return rows


def _describe_performance(performance: PerformanceSummary | None) -> str:
    if not performance:
        return "no game finished"
    mean_return = format_compact(performance.recent_mean_return)
    score_text = f"score {mean_return} in the last {format_compact(performance.recent_episode_count)}"
    if performance.win_rate is None:
        return score_text
    return f"wins {performance.recent_win_rate:4.0%}, {score_text}; {performance.win_rate:.0%} overall"
