"""The help text for each part of the teaching screen, which quotes the values currently displayed."""

from collections.abc import Callable

from core.interactive.pacer import PACES
from core.interactive.views import PolicyView, SessionView
from core.session.types import ActionStatistics
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.formatting import (
    describe_press,
    format_column_title,
    format_compact,
    format_confidence,
    format_count,
    format_signed,
    format_two_digits,
    format_win_rate,
    is_policy_conflict,
)

Paragraph = list[Span]

_COLUMN_EXPLANATIONS = {
    "B·H": "what your labels on it are worth in points (H), times how fresh they are (B)",
    "Ĥ": "how much it expects you to like it, from -1 to +1",
    "takeover": "how often your labels alone decide on it",
}
_FORMULA_EXPLANATIONS = {
    "π: best of Q + B·H": "It adds the bonus to the score that it expects of each move (Q), and picks by the sum.",
    "π: takeover, else π_R": "When your labels do not take over, it picks by score alone.",
    "π = π_R, paid R + B·H": "It picks by score alone, but after a move the bonus is paid on top of the points (R).",
    "π: best Ĥ, ties by π_R": "It takes the move that it expects you to like most; the score only settles a tie.",
    "π = π_R: labels are not used": "It picks by score alone.",
}


def _define_term(term: str, definition: str, style: str = "accent") -> Paragraph:
    return [(term, f"bold {style}"), (f" {definition}", "")]


def _get_chosen_option(policies: PolicyView) -> ActionStatistics:
    return next(option for option in policies.options if option.action == policies.chosen_action)


def _explain_policies(view: SessionView) -> list[Paragraph]:
    policies = view.policies
    option = _get_chosen_option(policies)
    column_title = format_column_title(policies.column_title)
    reward_text = format_two_digits(option.reward)
    label_counts = f"({option.rights:.3g} y and {option.wrongs:.3g} n here)"
    paragraphs = [
        _define_term("score π_R", f"{reward_text}: how much it favours “{option.name}” from points alone.", "reward")
    ]
    if policies.is_product:
        feedback_text = format_two_digits(option.feedback)
        product_text = format_two_digits(option.product)
        total_text = format_two_digits(sum(other.product for other in policies.options))
        multiplication = f"{reward_text} × {feedback_text} = {product_text}."
        normalization = f"{product_text} of the {total_text} that all moves have is {option.combined:.0%}."
        paragraphs += [
            _define_term(column_title, f"{feedback_text}: how much from teaching alone {label_counts}.", "feedback"),
            _define_term("both", f"{multiplication} A move needs both, so either can rule it out.", "ink"),
            _define_term("chance π", normalization, "product"),
        ]
        if is_policy_conflict(policies.options):
            paragraphs.append([("The two flatly disagree. 1e-9 is a billionth, the least that π_R counts as.", "")])
    else:
        if policies.column_title:
            explanation = _COLUMN_EXPLANATIONS.get(policies.column_title, "what it makes of your labels")
            definition = f"{format_signed(option.feedback)}: {explanation} {label_counts}."
            paragraphs.append(_define_term(column_title, definition, "feedback"))
        explanation = _FORMULA_EXPLANATIONS.get(policies.formula, "")
        paragraphs += [
            _define_term("chance π", f"{option.combined:.0%}: how often it would pick it here.", "product"),
            [(f"This agent does not multiply ({policies.formula}). {explanation}", "")],
        ]
    if change := policies.change:
        before, after = change.probabilities
        definition = f"show {describe_press(change)}, in the place where you gave it: {before:.0%} became {after:.0%}."
        paragraphs.append(_define_term("before, after", definition, "ink"))
    return [*paragraphs, [("► is its pick. It draws lots by these chances, so the likeliest may not win.", "")]]


def _explain_board(view: SessionView) -> list[Paragraph]:
    board = view.board
    probabilities = ", ".join(f"{name} {probability:.0%}" for name, probability in board.action_probabilities)
    is_executed = board.previous_cell is not None
    location = "on the cell where it chose" if is_executed else "where it stands"
    action_phrase = "the move that it has just made" if is_executed else "the move that it wants to make"
    return [
        _define_term("The arrows", f"are its chances {location}: {probabilities}. Slim ones are left out."),
        [],
        _define_term("The brightest arrow", f"is {action_phrase}, “{board.action_name}”. That is what y and n judge."),
        [],
        [("A star is a win. A burst or a skull is a death. A tinted cell is a place that it thinks you mean.", "")],
        [],
        [("x shows its favourite move on every cell.", "")],
    ]


def _explain_curve(view: SessionView) -> list[Paragraph]:
    curve = view.curve
    summary = format_count(curve.episode_count, "game")
    if curve.episode_count:
        summary += f"; they average {format_compact(curve.total_return / curve.episode_count)}"
    optimum_definition = "is drawn once it is known, if the board is small enough to solve."
    if curve.optimal_return is not None:
        optimum_definition = f"is {format_compact(curve.optimal_return)}: what perfect play scores, on average."
    return [
        _define_term("A game's score", "is all its points added up. The papers say return, and episode."),
        _define_term("Each dot", f"is a game. It has finished {summary}."),
        _define_term("The line", "is the average of the latest games. It climbs as the agent learns."),
        _define_term("Best possible", optimum_definition),
        _define_term("The bottom edge", "says who taught those games: you, the oracle bot, or nobody."),
        [("A wish of yours may cost points. Then a lower line is no failure.", "")],
    ]


def _explain_counters(view: SessionView) -> list[Paragraph]:
    counters, teaching = view.counters, view.teaching
    label_counts = ", ".join(f"{count:,} from {teacher}" for teacher, count in counters.labels.items() if count)
    win_rate_definition = "of the last 100 games, or of all while there are fewer."
    if counters.episodes and counters.win_rate is None:
        win_rate_definition = "means that this game has no wins or losses, only a score."
    paragraphs = [
        _define_term(f"games {counters.episodes:,}", "were played to a win, a death or the time limit (episodes)."),
        _define_term(f"steps {counters.steps:,}", "is every move that it has made."),
        _define_term("y/n labels", f"are verdicts on its moves: {label_counts or 'none yet'}."),
        _define_term(f"won {format_win_rate(counters.win_rate)}", win_rate_definition),
    ]
    for teacher, c_hat in zip(("you", "oracle"), view.consistencies, strict=False):
        definition = f"it takes {c_hat * 100:.0f} labels in 100 to be true. More trust, and each counts more."
        paragraphs.append(_define_term(f"trust in {teacher} Ĉ {c_hat:.0%}:", definition))
    oracle_definition = (
        f"knows the best moves, and teaches if you press o. It speaks on {teaching.likelihood:.0%} of moves (L), "
        f"and is right {teaching.consistency:.0%} of the time (C)."
    )
    paragraphs += [
        [],
        _define_term(f"agent {view.agent}", "is the kind of pupil: how it learns from points and from you."),
        _define_term("The oracle bot", oracle_definition),
        [],
    ]
    for pace, description in PACES.items():
        paragraphs.append(_define_term(f"{pace} pace:", f"{description}.{' (now)' if pace == view.pace else ''}"))
    return [*paragraphs, _define_term("turbo:", "it trains at full speed, too fast to judge.")]


def _explain_values(view: SessionView) -> list[Paragraph]:
    option = _get_chosen_option(view.policies)
    value_text = format_compact(option.value)
    uncertainty = "it has none for this move."
    if option.spread:
        uncertainty = f"it may be out by about {format_compact(option.spread)} either way."
    return [
        _define_term("●", f"is the score that it expects from here on: {value_text} after “{option.name}”."),
        _define_term("─", f"is its doubt: {uncertainty}"),
        [(f"The further right a move lies, the larger its score π_R: {option.reward:.2f} for this one.", "")],
        [("A move marked new has been tried too seldom to say.", "")],
    ]


def _explain_hypotheses(view: SessionView) -> list[Paragraph]:
    introduction = [("It looks for the wish that would best explain all your y and n presses.", "")]
    if not view.hypotheses:
        return [introduction, [("It has no guess yet. Judge some more moves.", "")]]
    hypothesis = view.hypotheses[0]
    return [
        introduction,
        _define_term(format_confidence(hypothesis.chance), f"is how sure it is that you want it to {hypothesis.text}."),
        [("A likely wish steers taught π_F everywhere, even where you have pressed nothing.", "")],
        [("g says that its guess is good, and b that it is bad.", "")],
    ]


def _explain_feature_preferences(view: SessionView) -> list[Paragraph]:
    paragraphs = [
        [("A habit is about a kind of move, so it carries over to places that are new.", "")],
        _define_term("taught", "ones come from y and n, and steer π_F.", "feedback"),
        _define_term("learned", "ones come from the score, and steer π_R.", "reward"),
    ]
    if strongest := max(view.feature_preferences, key=lambda preference: preference.strength, default=None):
        text = f"The bar is its strength. The strongest, at {strongest.strength:.0%}: {strongest.words}."
        paragraphs.append([(text, "")])
    return paragraphs


EXPLANATIONS: dict[str, Callable[[SessionView], list[Paragraph]]] = {
    "policies": _explain_policies,
    "board": _explain_board,
    "curve": _explain_curve,
    "counters": _explain_counters,
    "values": _explain_values,
    "wishes": _explain_hypotheses,
    "habits": _explain_feature_preferences,
}
"""Maps each help topic to the function that builds its paragraphs."""
