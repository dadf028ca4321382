"""The free-play menu."""

from devtools.pilot import launch_app, run_in_event_loop


@run_in_event_loop
async def test_home_enter_starts_tutorial_first_and_continues_save_later(saves):
    async with launch_app(saves, agent="apprentice", pace=None) as driver:
        await driver.press_keys("enter")
        assert "1/4 Pick a wish" in driver.text
        await driver.press_keys("y n y y y")
        assert "2/4" in driver.text
        await driver.press_keys("escape")
        await driver.wait_until("y right")
        assert "Ask pace" in driver.text
        await driver.press_keys("q")
    async with launch_app(saves, pace=None) as driver:
        assert "Continue" in driver.text
        await driver.press_keys("enter")
        assert driver.session.counters().labels["you"] == 5
        assert "1/4" not in driver.text
        assert driver.text.partition("\n")[0].endswith("ask: it asks when unsure")


@run_in_event_loop
async def test_mouse_selects_options_labels_and_reviews(saves):
    async with launch_app(saves, pace=None) as driver:
        await driver.press_keys("@pacman @◄_ask")
        assert (driver.app_state.options.game, driver.app_state.options.pace) == ("pacman-small", "veto")
        await driver.press_keys("@New_agent escape @✓_right @✓_right @✗_wrong @✓_right @space_skip")
        assert driver.session.label_log.entries["sign"].tolist() == [1, 1, -1, 1]
        assert driver.session.steps == 4
        await driver.press_keys("r @y_y_y")
        assert "move 1 of 4" in driver.text
        await driver.press_keys("@✗_wrong")
        assert "You said wrong" in driver.text
