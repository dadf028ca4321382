"""The help screen: a page of keys, and for a session one page per panel that explains its current numbers."""

from collections.abc import Iterator

from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Horizontal
from textual.widget import Widget

from core.interactive.live_session import LiveSession
from core.interactive.views import SessionView
from tui_trainer.screens.base import BaseScreen
from tui_trainer.terminal.textual_private.app import LinkedScreen
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.curves import CurvePanel
from tui_trainer.widgets.dashboard import TOPICS, list_topics
from tui_trainer.widgets.explanations import EXPLANATIONS
from tui_trainer.widgets.feature_preferences import FeaturePreferencePanel
from tui_trainer.widgets.hypotheses import HypothesisPanel
from tui_trainer.widgets.panel import Panel, build_border_title
from tui_trainer.widgets.policies import PolicyPanel, ValuePanel, reserve_action_rows, reserve_change_rows
from tui_trainer.widgets.text import Text

_KEYS_TOPIC = ""
"""The topic of the page that lists the keys."""
_KEY_COLUMN_WIDTH = 7
_POLICY_LEGEND = (
    ("score π_R", "reward", "what points have taught it: how likely each move is to be the best"),
    ("taught π_F", "feedback", "what y and n say: how likely each move is to be the right one"),
    ("chance π", "product", "what it picks by. Advise multiplies the two, so either can object"),
)
"""Each policy's name, style and description."""


class HelpScreen(LinkedScreen, inherit_bindings=False):
    """Shows the page for `topic`, then on Tab the keys of `parent_screen` and the other topics of `live_session`."""

    def __init__(
        self, parent_screen: BaseScreen, live_session: LiveSession | None = None, topic: str = _KEYS_TOPIC
    ) -> None:
        super().__init__()
        self._parent_screen = parent_screen
        self._live_session = live_session
        panel_topics = list_topics(live_session) if live_session else []
        self._topics = list(dict.fromkeys([topic, _KEYS_TOPIC, *panel_topics]))
        self._topic_index = 0
        self._tab_hint_width = 0

    def compose(self) -> ComposeResult:
        topic = self._topics[self._topic_index]
        if topic and self._live_session:
            yield _build_explanation_page(topic, self._live_session)
        else:
            yield self._build_key_columns()
            yield self._build_about_section()
        hints = [("any key", " back  "), ("^p", " search every action  "), ("q", " quit")]
        if self._live_session:
            next_topic = self._topics[(self._topic_index + 1) % len(self._topics)]
            hints.insert(0, ("tab", f" explain {TOPICS[next_topic]}  " if next_topic else " list the keys  "))
            self._tab_hint_width = len("".join(hints[0]))
        hint_line = Text(id="hint")
        hint_line.show_lines([span for keys, text in hints for span in [(keys, "bold accent"), (text, "")]])
        yield hint_line

    def _build_key_columns(self) -> Widget:
        lines = []
        for keys, binding in self._parent_screen.iter_documented_bindings():
            listed_keys = keys if len(keys) <= _KEY_COLUMN_WIDTH else keys.split()[0]
            lines.append([(f"{listed_keys:>{_KEY_COLUMN_WIDTH}} ", "bold accent"), (binding.tooltip, "")])
        left_column, right_column = Text(), Text()
        left_line_count = (len(lines) + 1) // 2
        left_column.show_lines(*lines[:left_line_count])
        right_column.show_lines(*lines[left_line_count:])
        columns = Horizontal(left_column, right_column, classes="titled", id="keys")
        columns.border_title = build_border_title(f"Keys: {self._parent_screen.title}")
        return columns

    def _build_about_section(self) -> Widget:
        screen = self._parent_screen
        transliterate = screen.app.capabilities.transliterate_symbols
        legend = _POLICY_LEGEND if screen.query(PolicyPanel) else ()
        lines = [[(f"{transliterate(name):>11} ", f"bold {style}"), (text, "")] for name, style, text in legend]
        lines += [[(line, "")] for line in screen.ABOUT]
        section = Text(classes="titled" if lines else "", id="about")
        section.border_title = build_border_title("How it chooses" if legend else "About")
        section.show_lines(*lines)
        return section

    async def _cycle_topic(self, offset: int) -> None:
        self._topic_index = (self._topic_index + offset) % len(self._topics)
        await self.recompose()

    async def on_key(self, event: events.Key) -> None:
        event.stop()
        if event.key in ("tab", "shift+tab") and self._live_session:
            await self._cycle_topic(1 if event.key == "tab" else -1)
        elif event.key == "q":
            await self.app.action_quit()
        else:
            self._close_help()
            if event.key == "ctrl+p":
                self.app.action_command_palette()

    async def on_click(self, event: events.Click) -> None:
        if event.screen_y == self.size.height - 1 and event.screen_x < self._tab_hint_width:
            await self._cycle_topic(1)
        else:
            self._close_help()

    def _close_help(self) -> None:
        if self.is_active:
            self.app.pop_screen()


def _build_explanation_page(topic: str, live_session: LiveSession) -> Widget:
    view = live_session.presenter.build_view()
    explanation = Text(classes="titled", id="explanation")
    explanation.border_title = build_border_title(f"Help: {TOPICS[topic]}")
    explanation.show_lines(*EXPLANATIONS[topic](view))
    panels = _iter_topic_panels(topic, view, len(live_session.presenter.action_names))
    return Container(*panels, explanation, id="page", classes="-beside" if topic == "board" else "")


def _iter_topic_panels(topic: str, view: SessionView, action_count: int) -> Iterator[Widget]:
    """Yield the panel that `topic` explains, showing its part of `view`. The "counters" topic has no panel."""
    match topic:
        case "board":
            yield _fill_panel(BoardPanel(id="board"), view.board)
        case "policies":
            policy_panel = reserve_change_rows(PolicyPanel(id="policies", classes="titled"), action_count)
            yield _fill_panel(policy_panel, view.policies)
        case "values":
            value_panel = reserve_action_rows(ValuePanel(id="values", classes="titled"), action_count)
            yield _fill_panel(value_panel, view.policies)
        case "curve":
            yield _fill_panel(CurvePanel(classes="titled"), view.curve)
        case "wishes":
            yield _fill_panel(HypothesisPanel(classes="titled"), view.hypotheses)
        case "habits":
            yield _fill_panel(FeaturePreferencePanel(classes="titled"), view.feature_preferences)


def _fill_panel[View](panel: Panel[View], view: View) -> Widget:
    panel.show_view(view)
    return panel
