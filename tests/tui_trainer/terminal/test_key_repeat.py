"""The presses from a held key merge into one undoable press, and those from fast typing do not."""

import random

import pytest

from tests.core.interactive.controller_driver import ControllerDriver
from tui_trainer.terminal.key_repeat import KeyRepeatDetector


class KeyboardDriver(ControllerDriver):
    """Passes each key to a `KeyRepeatDetector` and then to the controller, as the teaching screen does."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.detector = KeyRepeatDetector(self.controller.person.merge_presses)
        self.controller.on_press = self.detector.record_press

    def press_key(self, key, delay, round_trip=0.0):
        """Handle `key`, which is "y", "n", "u" or "up", `delay` seconds after the previous one."""
        self.wait_for_input(delay, round_trip)
        if key == "u":
            self.detector.finish_key_sequence()
            self.controller.undo_press()
            return
        self.detector.record_key(key, self.time, round_trip)
        if key == "up":
            self.demonstrate_proposal()
        else:
            self.controller.submit_label(key == "y")


@pytest.mark.parametrize(("pace", "key"), [("step", "y"), ("veto", "n"), ("play", "y"), ("step", "up")])
@pytest.mark.parametrize(("initial_delay", "interval"), [(0.033, 0.033), (0.25, 0.03), (0.66, 0.04), (0.5, 0.09)])
def test_detector_merges_held_key_into_one_press(pace, key, initial_delay, interval):
    driver = KeyboardDriver(pace, "maze-15x15", "q+advise")
    driver.press_key(key, 1.0)
    expected_labels = driver.list_labels()
    assert expected_labels != []
    for delay in [1.0, initial_delay, *[interval] * 35]:
        driver.press_key(key, delay)
    assert len(driver.list_labels()) > 30
    driver.press_key("u", 0.3)
    assert driver.list_labels() == expected_labels


@pytest.mark.parametrize("seed", range(10))
def test_detector_merges_held_key_despite_jitter_and_later_press(seed):
    driver = KeyboardDriver("step", "maze-15x15", "q+advise")
    rng = random.Random(seed)
    for send_time in [0, *(0.5 + repeat_index / 30 for repeat_index in range(30))]:
        arrival_time = send_time + rng.uniform(0, 0.2)
        driver.press_key("y", max(arrival_time - driver.time, 0), round_trip=1.0)
    for key in "nuu":
        driver.press_key(key, 1.0, round_trip=1.0)
    assert driver.list_labels() == []


@pytest.mark.parametrize("round_trip", [0.0, 1.0])
@pytest.mark.parametrize(
    "delays", [[0.14] * 12, [0.0] * 12, [0.5, 0.08, 0.08, 0.08]], ids=["fast", "type-ahead", "burst"]
)
def test_detector_keeps_fast_presses_separate(delays, round_trip):
    driver = KeyboardDriver("step")
    for delay in delays:
        driver.press_key("y", delay, round_trip)
    driver.press_key("u", 0.3)
    assert len(driver.list_labels()) == len(delays) - 1
