"""Builds the status lines below the board: the counters, what was taught, the effect of a press, and the prompt."""

from core.interactive.live_session import LiveSession
from core.interactive.views import AgentTraits, SessionView
from core.session.types import LabelEffect
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.feature_preferences import build_preference_line
from tui_trainer.widgets.formatting import describe_action, format_compact, format_win_rate
from tui_trainer.widgets.hypotheses import NO_HYPOTHESIS_TEXT, build_hypothesis_line

_MAX_LISTED_CREDITS = 5
_MAX_PERCENTAGE_DECIMALS = 4


def build_counter_line(view: SessionView, is_focused: bool = False) -> list[Span]:
    """Return the counters of `view` and the current teacher's Ĉ, with underlined captions if `is_focused`."""
    counters = view.counters
    fields = [
        ("games", format_compact(counters.episodes), 5),
        ("steps", format_compact(counters.steps), 5),
        ("y/n labels", format_compact(sum(counters.labels.values())), 5),
        ("won", format_win_rate(counters.win_rate), 4),
    ]
    if view.consistencies:
        teacher_name = view.teaching.name if view.teaching.is_simulated else "you"
        c_hat = view.consistencies[-1 if view.teaching.attributed_teacher else 0]
        fields.append((f"trust in {teacher_name} Ĉ", f"{c_hat:.0%}", 4))
    caption_style = "underline accent" if is_focused else "quiet"
    spans = []
    for caption, value, width in fields:
        spans += [(caption, caption_style), (f" {value}".ljust(width + 2), "bold")]
    return spans


def build_taught_line(view: SessionView, traits: AgentTraits, width: int) -> list[Span]:
    """Return what an agent with `traits` has been taught in `view`, as a hypothesis or habits that fit `width`.

    With no hypothesis, a warning that the agent's state table is full takes priority.
    """
    if view.hypotheses:
        return build_hypothesis_line(view.hypotheses, width)
    if view.exhausted_state_capacity:
        return [(f"Memory is full: it learns no more than its first {view.exhausted_state_capacity:,} states.", "bad")]
    if traits.infers_rules and not view.teaching.is_simulated:
        return [(NO_HYPOTHESIS_TEXT, "quiet")]
    placeholder = [("Taught", "bold feedback"), (" nothing yet", "quiet")] if traits.uses_features else []
    return build_preference_line(view.feature_preferences, width) or placeholder


def build_effect_line(live_session: LiveSession, effect: LabelEffect) -> list[Span]:
    """Return a description of `effect` in `live_session`: the label, the change in probability, and any credits."""
    action_names = live_session.presenter.action_names
    action_name = action_names[effect.move.action]
    attribution = f"{live_session.presenter.teacher_names[effect.teacher]}: " if effect.teacher else "You said "
    # The padding keeps the rest of the line at a fixed column, so that its cells are not resent.
    padding = " " * (max(map(len, action_names)) - len(action_name))
    spans = [
        (attribution, ""),
        ("y", "good") if effect.sign > 0 else ("n", "bad"),
        (f" to “{action_name}”", ""),
        (f": {padding}chance {_format_probability_change(effect.before, effect.after)}", ""),
    ]
    latest_credits = effect.shares[-_MAX_LISTED_CREDITS:]
    if credit_texts := [f"{action_names[transition.action]} {credit:.0%}" for transition, credit in latest_credits]:
        spans.append((f"  credited to {', then '.join(credit_texts)}", "quiet"))
    return spans


def _format_probability_change(before: float, after: float) -> str:
    """Return `before` and `after` as percentages, with the fewest decimals that distinguish them, or else none."""
    candidates = range(_MAX_PERCENTAGE_DECIMALS + 1)
    decimal_count = next((count for count in candidates if f"{before:.{count}%}" != f"{after:.{count}%}"), 0)
    return f"{before:.{decimal_count}%} → {after:.{decimal_count}%}"


def build_prompt_line(view: SessionView) -> list[Span]:
    """Return the displayed action of `view` with a request for a label, or else what the session is busy with."""
    if view.awaited_job == "oracle":
        teacher_name = "The learned teacher" if view.approximate_oracle_kind == "learned" else "The oracle"
        return [(f"{teacher_name} is working the game out…", "teal")]
    if view.awaited_job:
        return [("Compiling this agent, once; until then turbo is slow…", "teal")]
    if view.pace == "turbo":
        return [("Training at full speed.", "teal")]
    spans = describe_action(view.board)
    if view.existing_label:
        label_text = "right" if view.existing_label > 0 else "wrong"
        continuation = "starts anew" if view.board.episode_status else "goes on"
        return [*spans, (f". You said {label_text}; space {continuation}.", "")]
    # The padding keeps the prompt at a fixed column, so that its cells are not resent.
    padding = " " * (len("right") - len(view.board.action_name))
    spans.append((f". {padding}", ""))
    if view.is_prompting:
        spans.append((" Right? y/n ", "bold reverse accent"))
    return spans


def build_reason_line(view: SessionView) -> list[Span]:
    """Return why the action in `view` was selected, or no spans in turbo or while a background job is awaited."""
    return [] if view.awaited_job or view.pace == "turbo" else [(f"Why: {view.explanation}", "quiet")]
