"""The consent, study and replay screens, as a simulated guest uses them."""

import json
import time
from contextlib import asynccontextmanager
from datetime import datetime

import pytest

from core import Saves, label_table, merge
from core.classroom.conditions import Condition, StudyDesign
from core.classroom.guest import load_guest
from core.classroom.roster import RosterEntry
from core.classroom.setup import set_up_class
from core.interactive.background_worker import BackgroundWorker
from devtools.commands import COMMAND
from devtools.pilot import AppDriver, run_in_event_loop
from devtools.terminal import Terminal
from tui_trainer.app import TrainerApp
from tui_trainer.router import create_guest_screen
from tui_trainer.screens.app_state import AppState, SessionOptions
from tui_trainer.terminal.styling import TerminalCapabilities

# Text that reveals the agent's policies or hypotheses.
POLICY_TEXTS = ("chance", "Why", "I think", "I don't know", "Wishes", "Map of", "%")


@asynccontextmanager
async def launch_guest_app(directory, *conditions, consent_text="", size=(80, 24)):
    """Set up a class of one in `directory`, run the app as that guest, and yield its `AppDriver`."""
    design = StudyDesign(0, consent_text, conditions)
    manifest = set_up_class(directory, [RosterEntry("Ana", ["key"])], ["lily-pad"], design)
    guest = load_guest(directory, manifest.members[0].code)
    app_state = AppState(guest.saves, SessionOptions(seed=1), is_kiosk=True, guest=guest)
    try:
        app = TrainerApp(app_state, TerminalCapabilities(), lambda: create_guest_screen(guest))
        async with app.run_test(size=size) as pilot:
            driver = AppDriver(pilot)
            await driver.wait_until("^p")
            yield driver
    finally:
        app_state.close_session()


def get_pace(driver):
    return driver.app_state.live_session.controller.pacer.pace


async def teach_until_hypothesis(driver):
    """Label only the actions up and left as right, until the agent has a hypothesis."""
    for _ in range(30):
        action_name = driver.app_state.live_session.presenter.build_view().board.action_name
        await driver.press_keys("y" if action_name in ("up", "left") else "n")
        if driver.session.guesses():
            return
    raise AssertionError("the agent has no hypothesis after 30 labels")


@run_in_event_loop
async def test_consent_is_shown_in_full_once_and_declining_records_nothing(tmp_path):
    text = "\n".join(f"[b]clause {number}." for number in range(30))
    guest_directory = tmp_path / "Ana"
    async with launch_guest_app(tmp_path, consent_text=text) as driver:
        await driver.press_keys("y")
        first_page = driver.text
        await driver.press_keys("space")
        assert all(line in first_page + driver.text for line in text.splitlines())
        assert "read to the end" in first_page
        await driver.press_keys("n")
        assert driver.app.return_code == 0
        assert not list(guest_directory.iterdir())
    async with launch_guest_app(tmp_path, consent_text=text) as driver:
        await driver.press_keys("space y")
        await driver.wait_until("My favourite pad")
    record = json.loads((guest_directory / "consent.jsonl").read_text())
    assert record["text"] == text
    assert abs(datetime.fromisoformat(record["time"]).timestamp() - time.time()) < 60
    for consent_text, is_required in (text, False), ("Other terms.", True):
        code = (
            set_up_class(tmp_path, [RosterEntry("Ana", ["key"])], design=StudyDesign(0, consent_text)).members[0].code
        )
        assert load_guest(tmp_path, code).is_consent_required == is_required


@pytest.mark.slow
@run_in_event_loop
async def test_study_condition_holds_for_every_binding(tmp_path):
    async with launch_guest_app(tmp_path, Condition("blind", pace="step", panels="hidden"), size=(100, 40)) as driver:
        await driver.press_keys("f l a enter")
        await teach_until_hypothesis(driver)
        assert not driver.app_state.live_session.presenter.build_view().board.action_probabilities
        screen, app = driver.app.screen, driver.app
        assert not any(text in driver.text for text in POLICY_TEXTS)
        navigation_actions = {"open_help", "start_exam", "go_back", "app.quit"}
        for action in {binding.action for binding in screen.BINDINGS} - navigation_actions:
            await app.run_command(action, screen)
            assert app.screen is screen, action
            assert get_pace(driver) == "step", action
            assert not any(text in driver.text for text in POLICY_TEXTS), action
        command_titles = " ".join(command.title for command in app.get_system_commands(screen))
        assert "exam" in command_titles
        assert "overlay" not in command_titles
        await driver.press_keys("question_mark")
        assert "Keys" in driver.text
        assert not any(text in driver.text for text in (*POLICY_TEXTS, "explain"))
        await driver.press_keys("space enter enter")
        assert "Where it went wrong" in driver.text
        assert not any(text in driver.text for text in POLICY_TEXTS)
        await driver.press_keys("enter")
        assert app.screen is screen
        assert get_pace(driver) == "step"
    table = label_table(Saves(tmp_path / "Ana").load("lily-pad-1"))
    screen_contexts = set(zip(table["pace"], table["panels"], table["guess"], table["condition"], strict=True))
    assert screen_contexts == {("step", "board briefing", None, "blind")}


@run_in_event_loop
async def test_condition_agent_and_pace_persist_after_demonstration_undo_and_reopening(tmp_path):
    async with launch_guest_app(tmp_path, Condition("live", "bql+advise", "play")) as driver:
        for keys in "enter", "up", "y u", "p", "y escape enter":
            await driver.press_keys(keys)
            assert get_pace(driver) == "play"
            assert driver.session.agent.name == "bql+advise"


@pytest.mark.slow
@run_in_event_loop
async def test_labels_record_screen_context_and_open_save_can_be_replayed(tmp_path):
    async with launch_guest_app(tmp_path, Condition("open")) as driver:
        await driver.press_keys("enter")
        await teach_until_hypothesis(driver)
        await driver.press_keys("v m")
        last_screen_text = driver.text
        await driver.press_keys("y")
        assert any(text in driver.text for text in POLICY_TEXTS)
        await driver.press_keys("r left n escape s")
        path = tmp_path / "Ana/lily-pad-1.agent"
        saved_bytes = path.read_bytes()
        with Terminal(COMMAND, "saves", "replay", path) as terminal:
            terminal.wait_for_text("They said")
            assert "move 1 of" in terminal.text
            terminal.send_keys("nuq")
            assert terminal.wait_for_exit() == 0
            assert path.read_bytes() == saved_bytes
    session = Saves().load(path)
    table = label_table(session)
    assert table["pace"][:2] == ["veto", "veto"]
    assert table["pace"][-1] == "review"
    assert set(table["condition"]) == {"open"}
    assert table["panels"][0] == "board policies briefing"
    assert table["panels"][-2] == "board policies values"
    assert table["guess"][0] is None
    assert f"{table['guess'][-2]}:" in last_screen_text
    assert sorted(label_table(merge({"Ana": session}, "bql+advise"))["panels"]) == sorted(table["panels"])


@run_in_event_loop
async def test_guest_episode_end_starts_no_solver_or_compiler(tmp_path, monkeypatch):
    requested_stages = []
    monkeypatch.setattr(BackgroundWorker, "request_stage", lambda _, session, stage: requested_stages.append(stage))
    monkeypatch.setattr("core.interactive.background.SLOW_STEP_SECONDS", 0.0)
    async with launch_guest_app(tmp_path) as driver:
        await driver.press_keys("f enter up up up up space space space space")
        assert driver.session.curve.episode_count
        assert not requested_stages
        await driver.press_keys("c")
        assert "solved" in requested_stages
