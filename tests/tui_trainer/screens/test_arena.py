"""The arena screen."""

from core import Teaching
from core.interactive.arena import Arena
from devtools.pilot import launch_app, run_in_event_loop
from tui_trainer.screens.arena import ArenaScreen


@run_in_event_loop
async def test_arena_keys_step_adjust_teacher_and_restart(saves):
    async with launch_app(saves, "frogger", pace=None) as driver:
        arena = Arena("frogger", ["bql+advise"] * 2, Teaching("oracle"), 1, driver.app_state.worker, run_count=2)
        arena.toggle_pace("play")
        await driver.app.push_screen(ArenaScreen(arena))
        await driver.press_keys("g")
        await driver.wait_until("game 2")
        await driver.press_keys("down down left left left right")
        assert "speaks 90%, right 80%" in driver.text
        assert "─C─" in driver.text
        assert "mean of 2 runs" in driver.text
        await driver.press_keys("up up up r s")
        await driver.wait_until(lambda: arena.build_view().entrants[0].label_count == 1)
        assert "game 1 " in driver.text
        assert "speaks 100%, right 80%  paused" in driver.text


@run_in_event_loop
async def test_arena_turbo_keeps_episode_counts_aligned_and_ranks_entrants(saves, monkeypatch):
    monkeypatch.setattr("core.interactive.arena.DEFAULT_RUN_COUNT", 2)
    async with launch_app(saves, "frogger", pace=None) as driver:
        await driver.press_keys("up enter enter t")
        arena = driver.app.screen.arena
        await driver.wait_until(lambda: arena.build_view().entrants[2].curve.episode_count > 60)
        await driver.press_keys("t")
        episode_counts = [entrant.curve.episode_count for entrant in arena.build_view().entrants]
        ranking = driver.text.partition("Ranking")[2]
        assert max(episode_counts) - min(episode_counts) <= 2
        assert ranking.index("apprentice") < ranking.index("bql+advise")
