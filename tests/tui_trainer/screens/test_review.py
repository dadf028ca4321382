"""The review screen."""

from devtools.pilot import launch_app, run_in_event_loop


@run_in_event_loop
async def test_undo_and_relabel_work_after_reopening_save(saves):
    async with launch_app(saves, "frogger") as driver:
        await driver.press_keys("y n y escape enter u")
        assert driver.session.label_log.entries["sign"].tolist() == [1, -1]
        await driver.press_keys("r left_square_bracket left_square_bracket")
        assert "move 1 of 3" in driver.text
        assert "as they were then" in driver.text
        await driver.press_keys("n")
        assert driver.session.label_log.entries[["step", "sign"]].tolist() == [(2, -1), (1, -1)]


@run_in_event_loop
async def test_review_playback_starts_at_episode_start(saves):
    async with launch_app(saves, "pacman-full") as driver:
        await driver.press_keys("y y r p")
        assert "move 1 of 3" in driver.text
        await driver.wait_until("move 3 of 3")


@run_in_event_loop
async def test_review_relabels_earlier_transition_and_undoes_it(saves):
    async with launch_app(saves) as driver:
        await driver.press_keys("y space r left left")
        assert "You said right" in driver.text
        await driver.press_keys("n")
        assert "You said wrong" in driver.text
        assert driver.session.label_log.entries["sign"].tolist() == [-1]
        await driver.press_keys("u escape")
        assert driver.session.label_log.entries["sign"].tolist() == [1]
