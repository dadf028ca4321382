"""Panels for one state: the table of π_R × π_F and π with the effect of the last press, and the values behind π_R."""

from collections.abc import Iterator
from typing import NamedTuple

from textual.geometry import Size

from core.interactive.views import PolicyView
from core.session.types import ActionStatistics, PolicyChange
from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.widgets.formatting import (
    describe_combination_rule,
    describe_press,
    format_column_title,
    format_compact,
    format_probability,
    format_signed,
    needs_extra_precision,
)
from tui_trainer.widgets.panel import Line, Panel, format_bar

_CHANGE_ROW_COUNT = 3
_MIN_NAME_WIDTH = 7
_NUMBER_WIDTH = 5
_OPERATOR_WIDTH = 3
_PRODUCT_WIDTH = 4 + _OPERATOR_WIDTH
_LABEL_COUNT_WIDTH = 4
_BAR_COUNT = 3
_MIN_BAR_WIDTH = 3
_VALUE_TEXT_WIDTH = 13
_MIN_VISIBLE_LABEL_COUNT = 0.05
_PROBABILITY_COLUMNS = ("π_F", "π_θ", "takeover")
"""The feedback columns that hold probabilities. Any other holds a signed value."""


class _ColumnWidths(NamedTuple):
    """The widths of the policy table's variable columns. An optional column that does not fit has width 0."""

    name: int
    bar: int
    product: int
    label_counts: int

    @classmethod
    def fit_table(cls, width: int, view: PolicyView) -> _ColumnWidths:
        """Return the widths that fit `view` in `width` cells. The product has priority over the label counts."""
        name_width = _measure_name_width(view)
        free_width = width - name_width - _BAR_COUNT * _NUMBER_WIDTH - 2 * _OPERATOR_WIDTH
        spare_width = free_width - _BAR_COUNT * _MIN_BAR_WIDTH
        product_width = _PRODUCT_WIDTH if view.is_product and spare_width >= _PRODUCT_WIDTH else 0
        counts_width = 2 * _LABEL_COUNT_WIDTH if spare_width - product_width >= 2 * _LABEL_COUNT_WIDTH else 0
        bar_width = max((free_width - product_width - counts_width) // _BAR_COUNT, 0)
        return cls(name_width, bar_width, product_width, counts_width)


class PolicyPanel(Panel[PolicyView]):
    """A table with a row for each legal action: π_R, the feedback method's column, π, and the label counts."""

    EXPORT_NAME = "policies"
    change_row: int | None = None
    """The row at which the effect of the last press starts, whatever the number of legal actions. None hides it."""

    def format_heading(self, view: PolicyView) -> str:
        return f"Its choice  {describe_combination_rule(view)}"

    def draw_lines(self, view: PolicyView, size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        widths = _ColumnWidths.fit_table(size.width, view)
        lines = [_draw_header(view, widths, capabilities)]
        for option in view.options:
            name_span = _build_name_span(option, view.chosen_action, widths.name)
            lines.append([name_span, *_build_value_spans(view, option, view.options, widths)])
        if self.change_row is not None:
            lines += [[]] * (self.change_row - len(lines))
            lines += _draw_change(view, widths, size.height - len(lines), capabilities)
        if capabilities.is_ascii:  # The arrow would become ">", which reads as a false comparison of two numbers.
            return [[(text.replace(" → ", "-> "), style) for text, style in line] for line in lines]
        return lines


def _draw_header(view: PolicyView, widths: _ColumnWidths, capabilities: TerminalCapabilities) -> Line:
    factor_width = _NUMBER_WIDTH + widths.bar + _OPERATOR_WIDTH
    titles = [
        ("score π_R", factor_width, "bold reward"),
        (format_column_title(view.column_title), factor_width, "bold feedback"),
        ("both", widths.product, "quiet"),
        ("chance π", factor_width - _OPERATOR_WIDTH, "bold product"),
    ]
    spans = [(" " * widths.name, "")]
    overflow = 0  # A title that is wider than its column extends into the next.
    for title, width, style in titles:
        if width:
            text = f"{capabilities.transliterate_symbols(title)} ".ljust(width - overflow)
            spans.append((text, style))
            overflow += len(text) - width
    if widths.label_counts:
        spans += [("y".rjust(_LABEL_COUNT_WIDTH - overflow), "good"), ("n".rjust(_LABEL_COUNT_WIDTH), "bad")]
    return spans


def _draw_change(
    view: PolicyView, widths: _ColumnWidths, height: int, capabilities: TerminalCapabilities
) -> list[Line]:
    """Return the lines below the table: the effect of the last press, on every action if `height` rows allow."""
    if view.is_turbo:
        return [[(capabilities.transliterate_symbols(note), "quiet")] for note in _list_turbo_notes(view)]
    if not (change := view.change):
        return [[("Press y or n, and see here what it changes.", "quiet")]]
    lines = _draw_labelled_action_change(view, change, widths)
    distribution_lines = _draw_distribution_change(change, widths)
    spare_row_count = height - len(lines) - len(distribution_lines)
    if spare_row_count > 0:
        lines.append([])
    return lines + distribution_lines if spare_row_count >= 0 else lines


def _list_turbo_notes(view: PolicyView) -> Iterator[str]:
    """Yield the notes for turbo. They explain a uniform column, which would look frozen while the return rises."""
    yield "Turbo: a glimpse of one move among many."
    if _is_uniform([option.reward for option in view.options]):
        yield "Even π_R: the score favours no move here."
    if view.column_title == "π_F" and _is_uniform([option.feedback for option in view.options]):
        yield "Even π_F: no y or n favours a move here."


def _is_uniform(probabilities: list[float]) -> bool:
    """Return whether there are several `probabilities`, and all are equal at the displayed precision."""
    return len(probabilities) > 1 and len({format_probability(probability) for probability in probabilities}) == 1


def _draw_labelled_action_change(view: PolicyView, change: PolicyChange, widths: _ColumnWidths) -> list[Line]:
    """Return a description of the press, and the labelled action's row before and after it."""
    option_before, option_after = change.action_statistics
    text_before = "".join(text for text, _ in _build_value_spans(view, option_before, change.before, widths))
    return [
        [(f"Last press: {describe_press(change)}", "")],
        [("before".ljust(widths.name), "quiet"), (text_before, "quiet")],
        [("after".ljust(widths.name), ""), *_build_value_spans(view, option_after, change.after, widths)],
    ]


def _draw_distribution_change(change: PolicyChange, widths: _ColumnWidths) -> list[Line]:
    """Return a heading, and each action's probability under π before and after the press."""
    lines: list[Line] = [[("Every move's chance there, before and after:", "")]]
    for option_before, option_after in zip(change.before, change.after, strict=True):
        lines.append(
            [
                _build_name_span(option_after, change.transition.action, widths.name),
                _build_combined_span(option_before, widths, "quiet"),
                (" → ", ""),
                _build_combined_span(option_after, widths, "product"),
            ]
        )
    return lines


def _build_combined_span(option: ActionStatistics, widths: _ColumnWidths, style: str) -> Span:
    return f"{option.combined:4.0%} {format_bar(option.combined, widths.bar)}", style


def _build_value_spans(
    view: PolicyView, option: ActionStatistics, options: tuple[ActionStatistics, ...], widths: _ColumnWidths
) -> list[Span]:
    """Return the numeric columns of `option`, one of `options`. Operators separate them only if π is a product."""
    has_extra_precision = view.is_product and needs_extra_precision(option, options)

    def build_factor_span(probability: float, style: str) -> Span:
        number = format_probability(probability, has_extra_precision).ljust(_NUMBER_WIDTH)
        return number + format_bar(probability, widths.bar), style

    def build_operator_span(operator: str) -> Span:
        return (operator if view.is_product else "").center(_OPERATOR_WIDTH), ""

    spans = [build_factor_span(option.reward, "reward"), build_operator_span("×")]
    if view.column_title in _PROBABILITY_COLUMNS:
        spans.append(build_factor_span(option.feedback, "feedback"))
    else:
        text = format_signed(option.feedback) if view.column_title else ""
        spans.append((text.ljust(_NUMBER_WIDTH + widths.bar), "feedback"))
    if widths.product:
        spans.append((f" = {format_probability(option.product, has_extra_precision):{_NUMBER_WIDTH}}→ ", ""))
    else:
        spans.append(build_operator_span("→"))
    spans.append(_build_combined_span(option, widths, "product"))
    if widths.label_counts:
        spans += [_build_count_span(option.rights, "good"), _build_count_span(option.wrongs, "bad")]
    return spans


class ValuePanel(Panel[PolicyView]):
    """Plots each action's value estimate and spread on a shared axis. An interval further right has a larger π_R."""

    EXPORT_NAME = "values"

    def format_heading(self, view: PolicyView) -> str:
        return "Values  ● score it expects, ─ its doubt"

    def draw_lines(self, view: PolicyView, size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        name_width = _measure_name_width(view)
        plot_width = size.width - name_width - _VALUE_TEXT_WIDTH
        min_value = min(option.value - option.spread for option in view.options)
        max_value = max(option.value + option.spread for option in view.options)
        lines: list[Line] = []
        for option in view.options:
            start, centre, end = (
                round((value - min_value) / (max_value - min_value or 1.0) * (plot_width - 1))
                for value in (option.value - option.spread, option.value, option.value + option.spread)
            )
            whisker = " " * start + "─" * (centre - start) + "●" + "─" * (end - centre)
            value_text = f" {format_compact(option.value):>5}"
            if option.unknown:
                value_text += " new"
            elif option.spread:
                value_text += capabilities.transliterate_symbols(f"±{format_compact(option.spread)}")
            name_span = _build_name_span(option, view.chosen_action, name_width)
            lines.append([name_span, (whisker.ljust(plot_width), "reward"), (value_text, "")])
        axis_labels = format_compact(min_value).ljust(plot_width - 6) + format_compact(max_value).rjust(6)
        return [*lines, [(" " * name_width + axis_labels, "quiet")]]


def reserve_action_rows[PanelT: (PolicyPanel, ValuePanel)](panel: PanelT, action_count: int) -> PanelT:
    """Return `panel`, made tall enough for `action_count` actions so that its height is the same in every state."""
    panel.styles.min_height = action_count + 2
    return panel


def reserve_change_rows(panel: PolicyPanel, action_count: int) -> PolicyPanel:
    """Return `panel`, made tall enough for `action_count` actions and, below them, the effect of the last press."""
    panel.change_row = action_count + 1
    return reserve_action_rows(panel, action_count + _CHANGE_ROW_COUNT)


def _measure_name_width(view: PolicyView) -> int:
    return max(_MIN_NAME_WIDTH, *(len(option.name) + 2 for option in view.options))


def _build_name_span(option: ActionStatistics, chosen_action: int, width: int) -> Span:
    marker, style = ("►", "bold") if option.action == chosen_action else (" ", "")
    return f"{marker}{option.name}".ljust(width), style


def _build_count_span(label_count: float, style: str) -> Span:
    """Return `label_count`, which may be fractional, in `_LABEL_COUNT_WIDTH` cells."""
    magnitude, unit = abs(label_count), ""
    for next_unit in "kMG":
        if magnitude >= (99.5 if unit else 999.5):
            magnitude, unit = magnitude / 1000, next_unit
    digits = f"{magnitude:.1f}".lstrip("0") if _MIN_VISIBLE_LABEL_COUNT <= magnitude < 0.95 else f"{magnitude:.0f}"
    return (digits + unit).rjust(_LABEL_COUNT_WIDTH), style if label_count >= _MIN_VISIBLE_LABEL_COUNT else "quiet"
