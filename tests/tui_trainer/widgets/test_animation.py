"""The board's ending animations and the star rating's, in a running app."""

import asyncio

import pytest

from devtools.pilot import launch_app, run_in_event_loop
from tui_trainer.widgets.animation import FrameAnimation
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.stars import StarsPanel


@pytest.fixture
def started_animations(monkeypatch):
    """The animations whose playback has started. They advance only when the test calls `advance_frame`."""
    animations = []
    start_playback = FrameAnimation.start_playback

    def start_paused_playback(self, frame_count, seconds_per_frame):
        assert frame_count * seconds_per_frame < 1
        if frame_count:
            animations.append(self)
        start_playback(self, frame_count, 3600)

    monkeypatch.setattr(FrameAnimation, "start_playback", start_paused_playback)
    return animations


@run_in_event_loop
async def test_loss_animation_advances_by_frame_and_a_key_cancels_it(saves, started_animations):
    async with launch_app(saves, "frogger") as driver:
        await driver.press_keys("up up up")
        [animation] = started_animations
        first_frame = driver.text
        animation.advance_frame()
        assert "LOST" in driver.text
        assert driver.text != first_frame
        assert animation.remaining_frame_count == 1
        await driver.press_keys("space")
        assert driver.session.steps == 5
        assert "LOST" not in driver.text
        assert animation.remaining_frame_count == 0


@run_in_event_loop
async def test_loss_animation_finishes_and_leaves_no_running_timer(saves):
    async with launch_app(saves, "frogger") as driver:
        await driver.press_keys("up up up")
        board = driver.app.screen.query_one(BoardPanel)
        await driver.wait_until(lambda: not board._ending_animation.remaining_frame_count)
        final_frame = driver.text
        await asyncio.sleep(0.4)
        assert "LOST" in final_frame
        assert driver.text == final_frame
        assert not any(timer._task for timer in board._timers)


@run_in_event_loop
async def test_turbo_starts_no_animation(saves, started_animations):
    async with launch_app(saves, "frogger") as driver:
        driver.app_state.worker.use_compiled_loop = lambda session, should_request=True: False
        await driver.press_keys("t")
        board = driver.app.screen.query_one(BoardPanel)
        await driver.wait_until(lambda: board.view.episode_status)
        assert started_animations == []


@pytest.mark.parametrize(("height", "filled_star_text"), [(5, "▄▄▄▄███▄▄▄▄"), (3, "▄▄▄█▄▄▄"), (1, "★")])
@run_in_event_loop
async def test_stars_panel_fills_one_star_per_frame(saves, started_animations, height, filled_star_text):
    async with launch_app(saves) as driver:
        panel = StarsPanel()
        panel.styles.height = height
        await driver.app.screen.mount(panel, before=0)
        panel.show_view(2)
        await driver.wait_until(lambda: started_animations)
        await driver.pilot.pause()
        filled_counts = [driver.text.count(filled_star_text)]
        for _ in range(2):
            started_animations[-1].advance_frame()
            filled_counts.append(driver.text.count(filled_star_text))
        assert filled_counts == [0, 1, 2]
        assert started_animations[-1].remaining_frame_count == 0
