"""The campaign, mission, exam and lamp screens."""

import re

import pytest

from core import Saves, load_mission
from core.missions.goal_policy import get_goal_policy
from core.missions.progress import ProgressStore
from devtools.pilot import launch_app, run_in_event_loop
from tui_trainer.router import start_mission


async def teach_until_unaided_success(driver):
    """Label by the mission's goal policy until the screen reports an episode that met the goal unaided."""
    mission = driver.app_state.attempt.mission
    goal_policy = get_goal_policy(mission.game, mission.goal)
    for _ in range(60):
        if "by itself" in driver.text:
            return
        transition = driver.session.move
        approved_names = goal_policy.list_approved_actions(mission.game.build_scene(transition.state))
        label_key = "y" if mission.game.actions[transition.action] in approved_names else "n"
        await driver.press_keys("space" if transition.ending else label_key)
    raise AssertionError(driver.text)


@run_in_event_loop
async def test_first_mission_passes_with_labels_and_records_stars(saves):
    async with launch_app(saves, pace="campaign") as driver:
        await driver.press_keys("enter")
        await teach_until_unaided_success(driver)
        press_count = driver.session.counters().labels["you"]
        await driver.press_keys("enter enter")
        assert f"Passed with {press_count} presses" in driver.text
        assert re.search("untaught, [0-3]", driver.text)
        assert "enter next mission" in driver.text
        await driver.press_keys("enter")
        assert driver.app_state.attempt.mission.name == "lily-pad"
        assert "leftmost" in driver.text
        await driver.press_keys("escape")
        line = next(line for line in driver.text.splitlines() if "★★" in line)
        assert "Hello, frog" in line
    assert ProgressStore(saves.directory).read_best_results()["hello"] == (line.count("★"), press_count)
    assert saves.load("hello-1").metadata["best"]["passed"]


@run_in_event_loop
async def test_exam_starts_on_click_of_its_prompt(saves):
    async with launch_app(saves, pace="campaign") as driver:
        await driver.press_keys("enter")
        await teach_until_unaided_success(driver)
        await driver.click_text("Enter: sit the exam")
        await driver.wait_until("Exam 1 of", timeout=10)


@pytest.mark.parametrize("menu_keys", ["", "up"], ids=["presses", "lamps"])
@run_in_event_loop
async def test_exam_requires_confirmation_before_any_teaching(saves, menu_keys):
    async with launch_app(saves, pace="campaign") as driver:
        await driver.press_keys(f"{menu_keys} enter")
        screen = driver.app.screen
        await driver.press_keys("enter")
        assert driver.app.screen is screen
        assert "or Enter again" in driver.text
        await driver.press_keys("space")
        assert "Enter again" not in driver.text


@run_in_event_loop
async def test_failed_exam_resumes_at_failed_transition(saves):
    async with launch_app(saves, pace="campaign") as driver:
        await driver.press_keys("enter enter enter space")
        failed_transition = driver.app.screen.exam_run.failed_transition
        assert "Not yet" in driver.text
        await driver.press_keys("enter")
        transition = driver.session.move
        assert transition.state.tolist() == failed_transition.state.tolist()
        assert transition.action == failed_transition.action
        assert transition.after is None
    assert ProgressStore(saves.directory).read_best_results() == {}


@run_in_event_loop
async def test_press_limit_holds_in_review_and_after_reopening_and_title_is_escaped(saves, tmp_path):
    text = load_mission("hello").text.replace("presses = 40", "presses = 3").replace("Hello, frog", "[b]x[/b]\\u001b")
    path = tmp_path / "mine.toml"
    path.write_text(
        "\n".join(line for line in text.split("\n") if "par =" not in line).replace("reward", "par = 2\nreward")
    )
    async with launch_app(saves, pace="campaign") as driver:
        driver.app.call_later(driver.app.switch_screen, start_mission(load_mission(path), driver.app_state)())
        await driver.wait_until("[b]x[/b]\\x1b")
        path.unlink()
        await driver.press_keys("y y y t o escape enter y")
        assert "No press is left" in driver.text
        assert driver.session.counters().labels == {"you": 3, "oracle": 0}
        await driver.press_keys("r n")
        assert driver.session.label_log.entries["sign"].tolist() == [1, 1, 1]
        await driver.press_keys("escape u n")
        assert driver.session.label_log.entries["sign"].tolist() == [1, 1, -1]


@run_in_event_loop
async def test_lamp_mission_passes_only_with_lamps_along_path(saves):
    async with launch_app(saves, pace="campaign") as driver:
        await driver.press_keys("up enter enter enter enter enter")
        assert "Not yet" in driver.text
        await driver.press_keys(
            "enter up up space up right right space right right right space right right right space"
        )
        await driver.press_keys("down down down space enter enter enter")
        assert "Passed with 5 lamps" in driver.text
        assert "enter missions" in driver.text  # It is the last mission.
        await driver.press_keys("enter")
        assert driver.app.screen.TITLE == "missions"
    assert Saves(saves.directory).load("lamps-2").game.lamps == ((1, 0), (0, 2), (0, 5), (0, 8), (3, 8))


@run_in_event_loop
async def test_teaching_resumes_after_consecutive_failed_exams_with_veto_between(saves):
    async with launch_app(saves, pace="campaign") as driver:
        driver.app.call_later(driver.app.switch_screen, start_mission(load_mission("dessert"), driver.app_state)())
        await driver.wait_until("Greens before pudding")
        await driver.press_keys("enter enter space enter n enter space")
        assert "Exam 2 of 5" in driver.text
        await driver.press_keys("enter n")
        assert driver.session.counters().labels["you"] == 2
