"""The settings screen."""

from core import Teaching
from devtools.pilot import launch_app, run_in_event_loop


@run_in_event_loop
async def test_settings_change_teacher_and_consistency_estimate_during_play(saves):
    async with launch_app(saves) as driver:
        await driver.press_keys("o p e left down left left down right")
        step_count = driver.session.steps
        await driver.wait_until(lambda: driver.session.steps > step_count)
        assert driver.session.teaching == Teaching("oracle", 0.95, 0.8)
        assert driver.session.consistency() == 0.95
