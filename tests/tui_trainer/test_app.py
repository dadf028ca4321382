"""The app's input handling, autosave and command palette."""

import errno
import os
import random

import pytest
from textual import events

from core import Person, Session
from devtools.pilot import fuzz_app, launch_app, make_key_event, run_in_event_loop
from tests.helpers import assert_sessions_equal


@run_in_event_loop
async def test_key_burst_labels_each_transition_in_order(saves):
    keys = random.Random(0).choices("ykYnj+- ", k=120)
    person = Person(Session("pacman", "bql+advise", seed=1))
    person.session.step()
    for key in keys:
        if key != " ":
            person.judge(key in "ykY+")
        person.session.step()
    async with launch_app(saves) as driver:
        await driver.send_messages(
            *(make_key_event({"+": "plus", "-": "minus", " ": "space"}.get(key, key)) for key in keys)
        )
        await driver.wait_until(lambda: driver.session.steps == 121)
        assert_sessions_equal(driver.session, person.session)


@run_in_event_loop
async def test_refusal_is_cleared_by_next_key(saves):
    async with launch_app(saves, pace="veto") as driver:
        await driver.press_keys("up")
        assert "not possible" in driver.text
        await driver.press_keys("space")
        assert "not possible" not in driver.text


@run_in_event_loop
async def test_autosave_failure_is_shown_and_retried(saves, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async with launch_app(saves, size=(200, 24)) as driver:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", raise_disk_full)
            await driver.press_keys("y")
            await driver.wait_until("No space left")
            await driver.press_keys("escape")
            assert driver.app_state.live_session
        await driver.wait_until(lambda: saves.names() and "NOT SAVED" not in driver.text)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@run_in_event_loop
async def test_app_survives_random_input_and_resizes(saves, seed):
    await fuzz_app(saves, seed, 250)
    assert all(saves.load(name).steps >= 0 for name in saves.names())
    assert saves.names()


@run_in_event_loop
async def test_paste_reaches_only_text_input(saves):
    async with launch_app(saves) as driver:
        await driver.send_messages(events.Paste("yyyyq"))
        assert driver.session.counters().labels["you"] == 0
        await driver.press_keys("y l")
        await driver.send_messages(
            events.Paste("dy\n"), make_key_event("c"), events.Paste("Zoë [b]"), make_key_event("enter")
        )
        assert sorted(saves.names()) == ["Zoë [b]", "pupil-1"]
        assert "Copied as Zoë [b]" in driver.text


@run_in_event_loop
async def test_command_palette_lists_exactly_bindings_and_themes(saves):
    async with launch_app(saves, "frogger") as driver:
        screen = driver.app.screen
        titles = [command.title for command in driver.app.get_system_commands(screen)]
        actions = {binding.action for _, binding in screen.iter_documented_bindings()}
        undocumented_actions = {"cycle_topic(-1)", *(f"submit_extra_action({index})" for index in range(1, 9))}
        assert {binding.action for binding in screen.BINDINGS} - actions == undocumented_actions
        assert len(titles) == len(actions) + 5  # There are five themes.
        assert "Show it a move: stay (.)" in titles
        for query_keys, expected_title in ("i s space w r o n g", "That move is wrong"), ("l i g h t", "Theme: light"):
            await driver.press_keys(f"ctrl+p {query_keys}")
            await driver.wait_until(
                lambda expected_title=expected_title: expected_title in "".join(driver.text.split("\n")[4:5])
            )
            await driver.press_keys("enter")
        await driver.wait_until(lambda: driver.app.capabilities.theme == "light")
        assert driver.session.label_log.entries["sign"].tolist() == [-1]
        await driver.wait_until(lambda: {line[-1].style.bgcolor.name for line in driver.frame[:18]} == {"#ffffff"})
