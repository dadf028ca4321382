"""The saves browser."""

from core import Session
from devtools.pilot import launch_app, run_in_event_loop


@run_in_event_loop
async def test_browser_deletes_nothing_on_accidental_typing(saves):
    saves.save(Session(), "mine")
    async with launch_app(saves, pace=None, size=(200, 24)) as driver:
        assert f"Saves are in {saves.directory}" in driver.text
        await driver.press_keys("l a d y enter")
        assert saves.names() == ["mine"]


@run_in_event_loop
async def test_browser_copies_renames_deletes_and_opens_saves(saves):
    async with launch_app(saves) as driver:
        await driver.press_keys("y l d")
        assert "is being taught" in driver.text
        await driver.press_keys("c left_square_bracket b right_square_bracket q enter")
        assert "Copied as [b]q" in driver.text
        await driver.press_keys("r z enter d n enter")
        assert sorted(saves.names()) == ["pupil-1", "z"]
        await driver.press_keys("enter")
        assert driver.app_state.live_session.name == "z"
        assert driver.session.counters().labels["you"] == 1
        await driver.press_keys("l down d y e s enter")
        assert saves.names() == ["z"]
        await driver.press_keys("u")
        assert sorted(saves.names()) == ["pupil-1", "z"]
