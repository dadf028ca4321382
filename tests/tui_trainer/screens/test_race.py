"""The race screen."""

from core import WON
from core.missions.progress import ProgressStore
from devtools.pilot import launch_app, run_in_event_loop


@run_in_event_loop
async def test_race_records_score_and_does_not_train_agent(saves):
    async with launch_app(saves, "frogger") as driver:
        initial_step_count = driver.session.steps
        await driver.press_keys("i")
        rollout = driver.app.screen.race.player_rollout
        await driver.repeat_key("up", until=lambda: rollout.episode_status)
        terminal_reward = 500 if rollout.episode_status == WON else -500
        assert rollout.get_return() == terminal_reward - len(rollout.transitions)
        await driver.press_keys("enter enter")
        await driver.wait_until(lambda: any(text in driver.text for text in ("win by", "wins by", "A draw")))
        assert driver.session.steps == initial_step_count
        assert ProgressStore(saves.directory).read_best_score("frogger") == rollout.get_return()
