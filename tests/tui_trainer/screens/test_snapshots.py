"""Every screen at three sizes, reached by keys and clicks. To accept a change, set UPDATE_SNAPSHOTS=1."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from rich.color import ColorSystem

from devtools.pilot import launch_app, run_in_event_loop
from tui_trainer.terminal.styling import TerminalCapabilities

SNAPSHOT_DIRECTORY = Path(__file__).parent.parent / "snapshots"
SIZES = (80, 24), (120, 40), (200, 50)
MONOCHROME = TerminalCapabilities(color_system=None)
ASCII = TerminalCapabilities(is_ascii=True, color_system=ColorSystem.STANDARD)
LABEL_KEYS = "y n @✓_right y n y space y y @✗_wrong y y y n y y"

# Each scenario has the arguments of `launch_app`, and by snapshot name the keys that lead on from the previous one.
SCENARIOS = {
    "teaching": (
        {},
        {
            "teach": LABEL_KEYS,
            "help": "question_mark",
            "explained": "tab",
            "review": "escape r @y_n_y",
            "twin": "r a",
            "report-card": "a c",
            "settings": "c e @speed",
            "zoom": "e z z",
            "palette": "escape ctrl+p u n d o",
            "history": "escape h m s t a r t enter escape y y h up",
            "saves": "escape l",
            "question": "c a b",
        },
    ),
    "missions": (
        {"pace": "campaign"},
        {
            "campaign": "down",
            "mission": "enter",
            "exam": "enter enter",
            "exam-failed": "space",
            "lamps": "escape escape up enter up up space right",
            "exploring": "enter",
            "race": "escape escape f up up enter up",
        },
    ),
    "home": (
        {"pace": None, "agent": "apprentice"},
        {"home": "@pacman", "tutorial": "up enter y y", "arena-menu": "escape escape @Arena", "arena": "@Start"},
    ),
}
# Boards and terminal capabilities, at the minimum size: the arguments of `launch_app`, and the keys to press.
VARIANTS = {
    "pixels": {"capabilities": TerminalCapabilities()},
    "ascii": {"capabilities": ASCII, "agent": "apprentice"},
    "frogger": {"game": "frogger", "agent": "bql+action-biasing"},
    "scrolling": {"game": "pacman-full", "keys": "y y"},
    "maze": {"game": "maze-15x15", "agent": "rmax+potential+advise", "keys": "y v"},
    "wishes": {"agent": "apprentice", "pace": "veto", "keys": "right right right down down left left w"},
    "too-small": {"size": (60, 10), "keys": "y"},
}


def read_screen_text(driver, saves):
    """Return the screen's text, with each line cut where the temporary saves directory begins."""
    directory_prefix = str(saves.directory)[:9]
    return "".join(f"{line.partition(directory_prefix)[0].rstrip()}\n" for line in driver.text.split("\n"))


async def assert_matches_snapshot(driver, name, saves):
    """Assert that the screen equals the snapshot `name`, and that its frame equals Textual's uncached rendering."""
    await driver.wait_until(lambda: not driver.app_state.worker.is_busy)
    await driver.press_keys("ctrl+l")
    path = SNAPSHOT_DIRECTORY / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        await driver.pilot.pause(1.2)  # Until animations have finished.
        path.write_text(read_screen_text(driver, saves), encoding="utf-8")
    expected = path.read_text(encoding="utf-8")
    with suppress(AssertionError):  # On a timeout, the next assertion reports the lines that differ.
        await driver.wait_until(lambda: read_screen_text(driver, saves) == expected, timeout=10)
    assert read_screen_text(driver, saves) == expected
    if not driver.app.screen.is_modal:
        assert list_styled_cells(driver.frame) == list_styled_cells(render_uncached(driver.app))


def render_uncached(app):
    """Return Textual's rendering of the screen with its caches cleared, which exposes a stale line in the frame."""
    for widget in app.screen.walk_children(with_self=True):
        widget._styles_cache.clear()
    with app._context():
        return app.screen._compositor.render_strips()


def list_styled_cells(frame):
    return [
        [
            (character, style and (style.color, style.bgcolor, style.bold))
            for text, style, _ in line
            for character in text
        ]
        for line in frame
    ]


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("scenario", SCENARIOS)
@run_in_event_loop
async def test_screens_match_snapshots(saves, scenario, size, monkeypatch):
    monkeypatch.setattr("tui_trainer.screens.arena_menu.generate_seed", lambda: 1)
    monkeypatch.setattr("core.interactive.arena.Arena.run_tick", lambda self: (None, False))
    for screen in ("exam.ExamScreen", "lamps.LampScreen"):
        monkeypatch.setattr(f"tui_trainer.screens.missions.{screen}.advance_time", lambda *_: (None, False))
    launch_arguments, keys_by_snapshot = SCENARIOS[scenario]
    async with launch_app(saves, size=size, capabilities=MONOCHROME, **launch_arguments) as driver:
        for name, keys in keys_by_snapshot.items():
            await driver.press_keys(keys)
            await assert_matches_snapshot(driver, "{}-{}x{}".format(name, *size), saves)


@pytest.mark.parametrize("name", VARIANTS)
@run_in_event_loop
async def test_board_and_terminal_variants_match_snapshots(saves, name):
    launch_arguments = {"capabilities": MONOCHROME, "keys": "y n y y n y space y y n y y y n y y"} | VARIANTS[name]
    keys = launch_arguments.pop("keys")
    async with launch_app(saves, **launch_arguments) as driver:
        await driver.press_keys(keys)
        await assert_matches_snapshot(driver, name, saves)
