"""The screen on which the user plays an episode, and then races a saved agent on it."""

import time
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from core.domains.game import EPISODE_STATUS_NAMES, LOST, WON
from core.grid.geometry import DIRECTIONS
from core.interactive.race import Race
from core.interactive.view_builders import build_rollout_view
from core.interactive.views import BoardView
from core.session.rollout import Rollout
from core.utils.errors import TrainerError
from tui_trainer.screens.base import BaseScreen, get_delay
from tui_trainer.screens.keys import (
    BACK_BINDING,
    EXTRA_ACTION_BINDINGS,
    HELP_AND_QUIT_BINDINGS,
    get_extra_action_name,
    iter_extra_actions,
    make_binding,
)
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.comparison import BoardPair
from tui_trainer.widgets.controls import TitleBar
from tui_trainer.widgets.formatting import format_compact
from tui_trainer.widgets.text import Text

_STEP_SECONDS = 0.14
_START_DELAY_SECONDS = 4 * _STEP_SECONDS
_SLICE_SECONDS = 0.01
"""The longest that one tick runs steps for, when the playback is skipped."""
_OUTCOME_TEXTS = {WON: "You won", LOST: "You lost"}


class RaceScreen(BaseScreen):
    """Takes the player's actions in `race`; then plays the opponent's episode beside a replay of the player's."""

    TITLE = "playing it yourself"
    ABOUT = (
        "The game waits for each of your moves. In the race, your agent starts as you did and meets the same luck.",
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        *(make_binding(direction, f"submit_action('{direction}')", f"go {direction}") for direction in DIRECTIONS),
        *EXTRA_ACTION_BINDINGS,
        make_binding("enter", "start_playback", "race your agent on this game", "race your agent"),
        make_binding("enter", "skip_playback", "", "skip"),
        make_binding("space", "start_rematch", "a new game", "new game"),
        BACK_BINDING,
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, race: Race) -> None:
        super().__init__()
        self.race = race
        self._opponent_rollout: Rollout | None = None
        """None until the playback starts."""
        self._playback_step_count = 0
        self._next_step_time = 0.0
        self._is_skipping = False

    def compose(self) -> ComposeResult:
        self._best_score = self.app.app_state.progress.read_best_score(self.race.game.name)
        yield TitleBar()
        yield BoardPanel(is_animated=True, id="player-board")
        yield BoardPair("You", self.race.opponent_name or "Your agent")
        yield Text(id="outcome")
        yield from self.compose_footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_episode_over = bool(self.race.player_rollout.episode_status)
        is_enabled = {
            "start_playback": is_episode_over and not self._is_playing_back and bool(self.race.opponent_name),
            "skip_playback": self._is_playing_back,
            "start_rematch": is_episode_over,
        }
        return is_enabled.get(action, True)

    @property
    def _is_playing_back(self) -> bool:
        """Whether the playback has started, and has not reached the end of both episodes."""
        if self._opponent_rollout is None:
            return False
        has_player_steps = self._playback_step_count < len(self.race.player_rollout.transitions)
        return has_player_steps or not self._opponent_rollout.episode_status

    def update_widgets(self) -> None:
        player_rollout = self.race.player_rollout
        best_text = "" if self._best_score is None else f"   your best {format_compact(self._best_score)}"
        self.query_one(TitleBar).show_title(
            [("You play", "bold accent"), (f"  {self.race.game.name}", "")],
            [(f"score {format_compact(player_rollout.get_return())}", "bold"), (best_text, "quiet")],
        )
        if self._opponent_rollout:
            self.query_one(BoardPair).show_boards(
                self._build_captioned_board(player_rollout), self._build_captioned_board(self._opponent_rollout)
            )
        else:
            self.query_one("#player-board", BoardPanel).show_view(build_rollout_view(player_rollout))
        self.query_one("#outcome", Text).show_lines(self._format_outcome())
        super().update_widgets()

    def _build_captioned_board(self, rollout: Rollout) -> tuple[BoardView, list[Span]]:
        board = build_rollout_view(rollout, self._playback_step_count)
        score = format_compact(rollout.get_return(self._playback_step_count))
        status_text = ""
        if board.episode_status:
            status_text = f", {EPISODE_STATUS_NAMES[board.episode_status]} in {len(rollout.transitions)} moves"
        return board, [(f"score {score}", "bold"), (status_text, "")]

    def _format_outcome(self) -> list[Span]:
        player_rollout = self.race.player_rollout
        if not player_rollout.episode_status:
            extra_keys = "".join(f"; “{key}” is {name}" for key, name in iter_extra_actions(self.race.game.actions))
            return [(f"Move with the arrow keys{extra_keys}.", "")]
        if self._opponent_rollout is None:
            outcome = _OUTCOME_TEXTS.get(player_rollout.episode_status, "The game ended")
            hint = "" if self.race.opponent_name else " Teach an agent this board, and you can race it."
            return [(f"{outcome}, with {format_compact(player_rollout.get_return())}.", "bold"), (hint, "")]
        if self._is_playing_back:
            return []
        margin = round(player_rollout.get_return() - self._opponent_rollout.get_return(), 6)
        if not margin:
            return [("A draw.", "bold accent")]
        winner = "You win" if margin > 0 else "Your agent wins"
        return [(f"{winner} by {format_compact(abs(margin))}.", "bold accent")]

    def advance_time(self, is_link_congested: bool) -> tuple[float | None, bool]:
        if not (self._opponent_rollout and self._is_playing_back):
            return None, False
        start_time = time.monotonic()
        while self._is_playing_back and self._next_step_time <= (now := time.monotonic()) < start_time + _SLICE_SECONDS:
            self._playback_step_count += 1
            self._next_step_time = now if self._is_skipping else now + _STEP_SECONDS
            if not self._opponent_rollout.episode_status:
                self._opponent_rollout.take_step()
        return get_delay(self._next_step_time), self._next_step_time >= start_time

    def action_submit_action(self, action_name: str) -> None:
        if self.race.player_rollout.episode_status:
            raise TrainerError("that game is over; space starts another")
        self.notice = ()
        self.race.take_action(action_name)
        if self.race.player_rollout.episode_status:
            self._record_score(self.race.player_rollout.get_return())

    def _record_score(self, score: float) -> None:
        if self.app.app_state.progress.record_score(self.race.game.name, score):
            self.set_notice("" if self._best_score is None else "A new best!", "bold good")
            self._best_score = score
        self.report_progress_problem()

    def action_submit_extra_action(self, index: int) -> None:
        self.action_submit_action(get_extra_action_name(self.race.game.actions, index))

    def action_start_playback(self) -> None:
        self._reset_playback(self.race.start_opponent_rollout())

    def action_start_rematch(self) -> None:
        self.race = self.race.make_rematch()
        self._reset_playback(None)

    def action_skip_playback(self) -> None:
        self._is_skipping = True
        self._next_step_time = 0.0

    def _reset_playback(self, opponent_rollout: Rollout | None) -> None:
        self._opponent_rollout = opponent_rollout
        self._playback_step_count = 0
        self._next_step_time = time.monotonic() + _START_DELAY_SECONDS
        self._is_skipping = False
        self.notice = ()
        self.set_class(opponent_rollout is not None, "-racing")
