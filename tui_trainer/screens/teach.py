"""The main screen, with the keys that teach, set the pace and open other screens."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from core.grid.geometry import DIRECTIONS
from core.interactive.live_session import LiveSession
from core.interactive.pacer import PACES, WAITING_PACES
from core.interactive.views import find_open_hypothesis
from core.session.types import MAX_UNCONFIRMED_UNDO_STEPS, Answer
from tui_trainer.screens.app_state import UNDO_KEY
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import (
    EXTRA_ACTION_BINDINGS,
    HELP_AND_QUIT_BINDINGS,
    LABEL_BINDINGS,
    SPEED_BINDINGS,
    get_binding_action,
    get_extra_action_name,
    iter_extra_actions,
    make_binding,
)
from tui_trainer.screens.session import SessionScreen
from tui_trainer.screens.tutorial import TUTORIAL_PACE, Tutorial, TutorialEvent
from tui_trainer.widgets import status
from tui_trainer.widgets.controls import cycle_choice
from tui_trainer.widgets.text import Text
from tui_trainer.widgets.visible_panels import describe_visible_panels

_STOP_LABELS = {("toggle_play", "play"): "pause", ("toggle_turbo", "turbo"): "stop"}
"""The footer label, by Textual action and current pace, of a key that stops that pace."""
_COMPILE_DELAY_SECONDS = 1.5
"""Background compilation starts this long after mounting, so that it does not slow the first frames."""


class TeachScreen(SessionScreen):
    """Passes the user's labels, demonstrations and answers to `live_session`.

    If `pace_after_tutorial` is given, the screen starts with the tutorial and then changes to that pace.
    """

    TITLE = "teaching"
    ABOUT = ("The oracle is a bot that knows the best moves, and can teach in your place.",)
    BINDINGS: ClassVar[list[BindingType]] = [
        *LABEL_BINDINGS,
        make_binding("space", "skip_label", "skip: go on with no verdict", "skip"),
        *(
            make_binding(direction, f"submit_action('{direction}')", f"show it a move: {direction}")
            for direction in DIRECTIONS
        ),
        *EXTRA_ACTION_BINDINGS,
        make_binding(UNDO_KEY, "undo_press", "undo the last press", "undo"),
        make_binding("g", "answer_hypothesis(True)", "good guess: that is your wish"),
        make_binding("b", "answer_hypothesis(False)", "bad guess: that is not"),
        make_binding("w", "toggle_panel('wishes')", "wishes: all its guesses"),
        make_binding("p", "toggle_play", "play on, or pause", "play"),
        make_binding("t", "toggle_turbo", "turbo: full speed, or stop"),
        make_binding("o", "switch_teacher", "hand over to the oracle, or back"),
        make_binding("m", "cycle_pace", "pace: step, veto or ask"),
        *SPEED_BINDINGS,
        make_binding("e", "open_settings", "settings: oracle, trust, speed"),
        make_binding("x", "cycle_overlay", "map overlays, one after another"),
        make_binding("v", "toggle_panel('values')", "values and their uncertainty"),
        make_binding("z", "cycle_zoom", "zoom in on each panel in turn"),
        make_binding("tab", "cycle_topic(1)", "pick a panel for ? to explain"),
        make_binding("shift+tab", "cycle_topic(-1)", ""),
        make_binding("r", "open_review", "replay and relabel earlier moves"),
        make_binding("h", "open_history", "history: mark, go back, branch"),
        make_binding("a", "toggle_twin", "arena against its untaught twin"),
        make_binding("i", "start_race", "I play, then race it"),
        make_binding("c", "open_report", "report card"),
        make_binding("s", "save_session", "save now; it also saves itself"),
        make_binding("l", "open_browser", "browse and load saves"),
        make_binding("escape", "go_back", "back out, and at last go home"),
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, live_session: LiveSession, pace_after_tutorial: str | None = None) -> None:
        super().__init__(live_session, "-tutorial" if pace_after_tutorial else None)
        self._tutorial = Tutorial(live_session.presenter.get_example_rule()) if pace_after_tutorial else None
        self._pace_after_tutorial = pace_after_tutorial
        self._tutorial_line = Text(id="tutorial")
        self._simulated_teacher = "oracle"
        """The teacher that `action_switch_teacher` switches to: the last simulated one that taught."""

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._tutorial_line

    def on_mount(self) -> None:
        if not self.app.is_headless:
            self.set_timer(_COMPILE_DELAY_SECONDS, self.live_session.controller.background.start_compiler)

    def update_widgets(self) -> None:
        if self._tutorial:
            self._tutorial_line.show_lines([(self._tutorial.text, "bold reverse accent")])
        super().update_widgets()

    def get_footer_label(self, binding: Binding) -> str:
        """Relabel the key that stops the current pace, and omit the label keys in turbo, which takes no labels."""
        pace = self._pace
        if pace == "turbo" and get_binding_action(binding) in ("submit_label", "skip_label"):
            return ""
        return _STOP_LABELS.get((binding.action, pace), binding.description)

    def iter_documented_bindings(self) -> Iterator[tuple[str, Binding]]:
        """Also yield a binding for each of this game's extra actions."""
        yield from super().iter_documented_bindings()
        extra_actions = iter_extra_actions(self.live_session.presenter.action_names)
        for binding, (key, action_name) in zip(EXTRA_ACTION_BINDINGS, extra_actions, strict=False):
            yield key, replace(binding, tooltip=f"show it a move: {action_name}")

    @property
    def _pace(self) -> str:
        return self.live_session.controller.pacer.pace

    # Teaching.

    def action_submit_label(self, is_right: bool) -> None:
        self.live_session.set_screen_context(*describe_visible_panels(self))
        self.live_session.controller.submit_label(is_right)
        self._finish_press("label")

    def action_skip_label(self) -> None:
        self.live_session.controller.skip_label()
        self._finish_press("skip")

    def action_submit_action(self, action_name: str) -> None:
        """Demonstrate the game action `action_name`."""
        self.live_session.set_screen_context(*describe_visible_panels(self))
        if self.live_session.controller.demonstrate_action(action_name):
            self._finish_press("demonstration")
        else:
            self.set_notice("That game was over, so this is a new one. Press again to show it a move.", "bold accent")

    def action_submit_extra_action(self, index: int) -> None:
        self.action_submit_action(get_extra_action_name(self.live_session.presenter.action_names, index))

    def action_answer_hypothesis(self, is_right: bool) -> None:
        hypothesis_text = self.live_session.controller.answer_hypothesis(is_right).guess
        if is_right:
            self.set_notice(f"Then I will {hypothesis_text}.", "good")
        else:
            self.set_notice(f"Not that, then: {hypothesis_text}.")
        self._finish_press("accept" if is_right else "reject")

    def action_undo_press(self) -> None:
        step_count = self.live_session.controller.person.steps_since_press
        question = f"That would also take back the {step_count:,} moves since. Press u again to do it."
        if step_count > MAX_UNCONFIRMED_UNDO_STEPS and not self.request_confirmation(question):
            return
        self.app.app_state.key_repeat_detector.finish_key_sequence()
        undone = self.live_session.controller.undo_press()
        if isinstance(undone, Answer):
            self.notice = [("Took back ", "bold"), (f"your {'yes' if undone.right else 'no'} to: {undone.guess}", "")]
        else:
            label_and_action_spans = status.build_effect_line(self.live_session, undone)[1:3]
            self.notice = [("Took back ", "bold"), ("your ", ""), *label_and_action_spans]
            self._finish_press("undo")

    def _finish_press(self, event: TutorialEvent) -> None:
        """Cancel any pending confirmation, show the effect of the press, and report `event` to the tutorial."""
        self.cancel_confirmation()
        self._show_pending_effect()
        if self._tutorial:
            hypothesis = find_open_hypothesis(self.live_session.presenter.build_view().hypotheses)
            self._tutorial.record_event(event, has_hypothesis=bool(hypothesis))
            if self._tutorial.is_finished:
                self._end_tutorial()

    def _end_tutorial(self) -> None:
        self._tutorial = None
        self.remove_class("-tutorial")
        next_pace = self._pace_after_tutorial
        # A pace that the user selected during the tutorial is kept.
        if next_pace and next_pace != TUTORIAL_PACE and self._pace == TUTORIAL_PACE:
            self._set_pace(next_pace)

    # The pace and the teacher.

    def action_toggle_play(self) -> None:
        self.live_session.controller.toggle_pace("play")
        self._finish_press("play")

    def action_toggle_turbo(self) -> None:
        self.live_session.controller.toggle_pace("turbo")
        self.set_notice("The agent as it was before turbo is kept: h goes back to it.", "quiet")

    def action_cycle_pace(self) -> None:
        self._set_pace(cycle_choice(WAITING_PACES, self._pace))

    def _set_pace(self, pace: str) -> None:
        self.live_session.controller.set_pace(pace)
        self.set_notice(f"{pace.capitalize()} pace: {PACES[pace]}.")

    def action_change_speed(self, offset: int) -> None:
        speed = self.live_session.controller.pacer.change_speed(offset)
        self.set_notice(f"It plays at {speed:g} moves a second.")

    def action_switch_teacher(self) -> None:
        """Switch between the user and the simulated teacher."""
        teaching = self.live_session.presenter.teaching
        if teaching.is_simulated:
            self._simulated_teacher = teaching.teacher
            self.live_session.update_teaching(teacher="you")
            self.set_notice("You teach now.")
        else:
            self.live_session.update_teaching(teacher=self._simulated_teacher)
            teacher_text = "oracle" if self._simulated_teacher == "oracle" else "simulated teacher"
            hint = " Press p to watch, or t for turbo." if self._pace in WAITING_PACES else ""
            self.set_notice(f"The {teacher_text} teaches now.{hint}")

    # Navigation.

    async def action_open_settings(self) -> None:
        await self.app.push_screen(self.app.router.create_settings_screen(self, self.live_session))

    async def action_open_review(self) -> None:
        await self.app.push_screen(self.app.router.create_review_screen(self.live_session))

    async def action_open_history(self) -> None:
        await self.app.push_screen(self.app.router.create_history_screen(self.live_session))

    async def action_start_race(self) -> None:
        race = self.live_session.start_race(self.app.app_state.choose_seed())
        await self.app.push_screen(self.app.router.create_race_screen(race))

    async def action_open_report(self) -> None:
        await self.app.push_screen(self.app.router.create_report_screen(self.live_session))

    def action_save_session(self) -> None:
        self.live_session.autosave.mark_dirty()
        self.live_session.autosave.flush()
        self.set_notice(f"Saved as {self.app.app_state.describe_save_location(self.live_session)}.", "good")

    async def action_open_browser(self) -> None:
        self.live_session.autosave.flush()
        await self.app.push_screen(self.app.router.create_browser_screen())

    async def action_go_back(self) -> None:
        """Do the first that applies: end the tutorial, reset the layout, stop play or turbo, or close the session."""
        if self._tutorial:
            self._end_tutorial()
        elif self.dashboard.reset_layout():
            self.notice = ()
        elif self._pace not in WAITING_PACES:
            self.live_session.controller.set_pace()
        else:
            await self._leave_session()

    async def _leave_session(self) -> None:
        self.app.app_state.close_session()
        await self.app.switch_screen(self._create_menu_screen())

    def _create_menu_screen(self) -> BaseScreen:
        return self.app.router.create_home_screen()
