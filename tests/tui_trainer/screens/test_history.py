"""Restoring and branching from checkpoints on the history screen."""

from core import Person, Session, load_mission, merge
from core.missions.initial_agent import make_mission_session
from core.storage.merging import replace_session
from devtools.pilot import launch_app, run_in_event_loop
from tests.helpers import assert_sessions_equal


async def label_then_run_turbo(driver):
    """Submit five labels and run turbo. Return a copy of the session from before turbo."""
    driver.disable_compilation()
    await driver.press_keys("y n y y n")
    session_before_turbo = Session.from_snapshot(driver.session.snapshot())
    await driver.press_keys("t")
    await driver.wait_until(lambda: driver.session.curve.episode_count > session_before_turbo.curve.episode_count + 5)
    await driver.press_keys("t")
    return session_before_turbo


@run_in_event_loop
async def test_restore_checkpoint_reverts_turbo_and_keeps_it_as_branch(saves):
    async with launch_app(saves, "frogger") as driver:
        session_before_turbo = await label_then_run_turbo(driver)
        steps_after_turbo = driver.session.steps
        await driver.press_keys("h up")
        assert "before turbo" in driver.text
        assert driver.session.steps == steps_after_turbo
        await driver.press_keys("enter")
        assert_sessions_equal(driver.session, session_before_turbo)
    assert_sessions_equal(saves.load("pupil-1"), session_before_turbo)
    assert saves.load("pupil-1").at(2).steps == steps_after_turbo


@run_in_event_loop
async def test_branch_creates_save_at_checkpoint_clicked_on_timeline(saves):
    async with launch_app(saves, "frogger") as driver:
        session_before_turbo = await label_then_run_turbo(driver)
        steps_after_turbo = driver.session.steps
        await driver.press_keys("h @● b")
        assert driver.app_state.live_session.name == "pupil-1-1"
    assert_sessions_equal(saves.load("pupil-1-1"), session_before_turbo)
    assert saves.load("pupil-1").steps == steps_after_turbo


@run_in_event_loop
async def test_restore_checkpoint_from_before_a_merge_reopens_the_mission(saves):
    attempt = make_mission_session(load_mission("hello"), 0)
    Person(attempt).show(0)
    replace_session(attempt, merged := merge({"ana": attempt}), "before a merge")
    saves.save(merged, "hello-1")
    async with launch_app(saves, pace=None) as driver:
        await driver.press_keys("enter")
        assert driver.session.teacher_names[-1] == "ana"
        assert "Goal" not in driver.text
        await driver.press_keys("h up enter")
        assert "Goal" in driver.text
