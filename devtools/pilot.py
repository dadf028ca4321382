"""Runs the app headless under Textual's Pilot, and drives it with real key and mouse events."""

import asyncio
import random
import time
from contextlib import asynccontextmanager
from functools import partial, wraps

from textual import events

from core import Session, Teaching
from tui_trainer.app import TrainerApp
from tui_trainer.screens.app_state import AppState, SessionOptions
from tui_trainer.screens.home import HomeScreen
from tui_trainer.screens.missions.campaign import CampaignScreen
from tui_trainer.screens.teach import TeachScreen
from tui_trainer.terminal.styling import TerminalCapabilities

_INPUT_TIMEOUT_SECONDS = 120
_KEY_CHARACTERS = {"space": " ", "left_square_bracket": "[", "right_square_bracket": "]", "question_mark": "?"}
_FUZZ_KEYS = [
    *"ynynynuptomexzracvshhiflgbwdé",
    *("space", "question_mark", "left_square_bracket", "right_square_bracket", "full_stop"),
    *("enter", "enter", "escape", "escape", "up", "down", "left", "right", "tab", "backspace"),
]
"""A key that is listed more than once is drawn more often."""
_FUZZ_BURST_SIZE = 10


def run_in_event_loop(test):
    """Wrap the coroutine function `test` as a plain function that pytest can run."""

    @wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


def make_key_event(name):
    """Return the event for the key that Textual calls `name`."""
    return events.Key(name, _KEY_CHARACTERS.get(name))


def _make_click_events(x, y):
    arguments = {"delta_x": 0, "delta_y": 0, "button": 1, "shift": False, "meta": False, "ctrl": False}
    return events.MouseDown(None, x, y, **arguments), events.MouseUp(None, x, y, **arguments)


class AppDriver:
    """Sends input to the app that `pilot` runs, and reads its screen."""

    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.app_state = pilot.app.app_state

    @property
    def frame(self):
        """The segments of each line of the screen; empty while a screen is being replaced."""
        with self.app._context():
            return self.app.compose_frame() or []

    @property
    def text(self):
        """The screen as plain text, without trailing spaces."""
        lines = ("".join(segment.text for segment in line).rstrip() for line in self.frame)
        return self.app.capabilities.make_encodable("\n".join(lines))

    @property
    def session(self):
        """The open `Session`."""
        return self.app_state.live_session.controller.session

    def disable_compilation(self):
        """Keep every session interpreted. Its behaviour is the same, and a test need not wait for the compiler."""
        self.app_state.worker.use_compiled_loop = lambda session, should_request=True: False

    async def send_messages(self, *messages):
        """Post `messages` as one burst, and wait until the app has handled them or has exited."""
        app = self.app
        for message in messages:
            app.post_message(message)
        async with asyncio.timeout(_INPUT_TIMEOUT_SECONDS):
            await asyncio.sleep(0)
            while app.message_queue_size and app.return_code is None:
                await asyncio.sleep(0)
            while app.has_pending_input and app.return_code is None:
                await asyncio.sleep(0)
            if app.return_code is None:
                await self.pilot.pause(0)
            while app._batch_count and app.return_code is None:  # There is no frame while a screen is replaced.
                await asyncio.sleep(0.001)

    async def press_keys(self, keys):
        """Press `keys`, Textual's key names separated by spaces. `@some_text` clicks on "some text" instead."""
        for name in keys.split():
            if name.startswith("@"):
                await self.click_text(name[1:].replace("_", " "))
            else:
                await self.send_messages(make_key_event(name))

    async def repeat_key(self, key, until, max_press_count=2000):
        """Press `key` until `until()` is true. Fail if it is still false after `max_press_count` presses."""
        for _ in range(max_press_count):
            if until():
                return
            await self.press_keys(key)
        assert until(), self.text

    async def click_text(self, text):
        """Wait for `text` to be on screen, and click its first character."""
        await self.wait_until(text)
        y, line = next((y, line) for y, line in enumerate(self.text.splitlines()) if text in line)
        await self.send_messages(*_make_click_events(line.index(text), y))

    async def wait_until(self, condition, timeout=60):
        """Wait for `condition`, a predicate or a string to be on screen. Fail after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while not (condition in self.text if isinstance(condition, str) else condition()):
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.01)


@asynccontextmanager
async def launch_app(
    saves, game="pacman", agent="bql+advise", pace="step", teacher="you", size=(80, 24), capabilities=None
):
    """Run the app with seed 1 and yield its `AppDriver`. On exit, save and close the open session.

    Args:
        saves: The `Saves` directory.
        game: A game's name, or a game.
        agent: The agent's name.
        pace: The pace of a new session, saved as "pupil-1". None starts on the free-play menu instead, and
            "campaign" on the mission list.
        teacher: The new session's teacher.
        size: The terminal's columns and rows.
        capabilities: The terminal's capabilities; the defaults if None.
    """
    app_state = AppState(saves, SessionOptions(game if isinstance(game, str) else "pacman", agent, seed=1))
    if pace is None:
        create_first_screen = HomeScreen
    elif pace == "campaign":
        create_first_screen = CampaignScreen
    else:
        session = Session(game, agent, Teaching(teacher), seed=1)
        live_session = app_state.attach_session(session, saves.create_numbered_handle("pupil"), pace)
        create_first_screen = partial(TeachScreen, live_session)
    try:
        app = TrainerApp(app_state, capabilities or TerminalCapabilities(), create_first_screen)
        async with app.run_test(size=size) as pilot:
            driver = AppDriver(pilot)
            await driver.wait_until("q quit" if size[0] >= 80 else "q quits")
            yield driver
    finally:
        app_state.close_session()


async def fuzz_app(saves, seed, key_count):
    """Send `key_count` keys drawn from `seed`, among clicks, pastes and resizes, and assert that the app still runs."""
    rng = random.Random(seed)
    async with launch_app(saves, agent="apprentice", pace="campaign" if seed % 2 else None) as driver:
        driver.disable_compilation()  # Compiling every agent that the menus can select would take minutes.
        for _ in range(key_count // _FUZZ_BURST_SIZE):
            if rng.random() < 0.2:
                await driver.pilot.resize_terminal(rng.randint(1, 220), rng.randint(1, 70))
                await driver.pilot.resize_terminal(rng.choice([80, 81, 120, 200]), rng.choice([24, 25, 37, 50]))
            click_events = _make_click_events(rng.randrange(80), rng.randrange(23))
            key_events = [make_key_event(rng.choice(_FUZZ_KEYS)) for _ in range(_FUZZ_BURST_SIZE)]
            await driver.send_messages(*click_events, *key_events, events.Paste("lady\n"))
        assert driver.app.return_code is None
