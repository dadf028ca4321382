"""A footer label describes what its key does in the current state."""

import pytest

from core import Teaching
from core.interactive.arena import Arena
from devtools.pilot import launch_app, run_in_event_loop
from tui_trainer.screens.arena import ArenaScreen


def get_footer(driver):
    return driver.text.splitlines()[-1]


def make_arena_screen(driver):
    return ArenaScreen(Arena("frogger", ["q"] * 2, Teaching("none"), 1, driver.app_state.worker, run_count=2))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("z", "p pause  s step  t turbo"), ("p", "p play  s step  t turbo"), ("t", "p play  s step  t pause")],
)
@run_in_event_loop
async def test_arena_footer_follows_the_pace(saves, monkeypatch, keys, expected):
    monkeypatch.setattr(Arena, "run_tick", lambda self: (None, False))
    async with launch_app(saves, "frogger", pace=None) as driver:
        await driver.app.push_screen(make_arena_screen(driver))
        await driver.press_keys(keys)
        assert get_footer(driver).startswith(expected)


@run_in_event_loop
async def test_review_footer_offers_pause_during_a_replay(saves, monkeypatch):
    monkeypatch.setattr("tui_trainer.screens.review._STEP_SECONDS", 60)
    async with launch_app(saves, "maze-4x6") as driver:
        await driver.press_keys("y y y r p")
        assert "p pause" in get_footer(driver)
        await driver.press_keys("p")
        assert "p replay" in get_footer(driver)


@run_in_event_loop
async def test_footer_omits_back_where_escape_quits(saves, monkeypatch):
    monkeypatch.setattr(Arena, "run_tick", lambda self: (None, False))
    async with launch_app(saves, "frogger", pace=None) as driver:
        await driver.app.switch_screen(make_arena_screen(driver))
        await driver.press_keys("z")
        assert "z zoom  ? help" in get_footer(driver)
