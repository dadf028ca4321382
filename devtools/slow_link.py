"""A simulated user who reads the step counter through a delayed link, and presses a key after a reaction time."""

import random
import re
import tempfile
import time

from core import Saves
from core.session.label_log import SHARE
from devtools.commands import COMMAND
from devtools.terminal import DelayedTerminal


def read_step_count(terminal):
    """Return the step counter on the screen of `terminal`."""
    return int(re.search(r"steps (\d+)", terminal.text)[1])


def _wait_for_next_step(terminal, timeout=60):
    """Return the step counter once it has changed."""
    initial_count = read_step_count(terminal)
    deadline = time.monotonic() + timeout
    while read_step_count(terminal) == initial_count:
        assert time.monotonic() < deadline, f"step count stayed at {initial_count} for timeout={timeout} s"
        terminal.read(1)
    return read_step_count(terminal)


def _label_at_play_pace(terminal, press_count, sample_reaction_time):
    """Label about every fourth step. Return the intended step of each press."""
    intended_steps = []
    for _ in range(press_count):
        intended_steps.append(_wait_for_next_step(terminal))
        terminal.capture_output(sample_reaction_time())
        terminal.send_keys("y")
        terminal.capture_output(0.6)
    return intended_steps


def _label_at_ask_pace(terminal, press_count, sample_reaction_time):
    """Answer each query. Return the intended step of each press.

    Just after every second query appears, a delayed press for the previous step is sent as well.
    """
    intended_steps = []
    while len(intended_steps) < press_count:
        terminal.wait_for_text("Right? y/n")
        step_count = read_step_count(terminal)
        if len(intended_steps) % 3 == 1:
            terminal.capture_output(0.2)
            terminal.send_keys("y")
            intended_steps.append(step_count)
        terminal.capture_output(0.2 + sample_reaction_time())
        terminal.send_keys("y")
        intended_steps.append(step_count + 1)
        _wait_for_next_step(terminal)
    return intended_steps


def run_latency_trial(pace, round_trip, jitter, press_count, reaction_range=(0.5, 0.5)):
    """Teach `pacman-full` through a delayed link, and check to which steps the labels were credited.

    Args:
        pace: "play" or "ask".
        round_trip: The mean round-trip time, in seconds.
        jitter: The maximum deviation from `round_trip`, in seconds.
        press_count: The minimum number of presses.
        reaction_range: The bounds of the uniform reaction time, in seconds.

    Returns:
        The number of presses credited mainly to the intended step, the number of presses, and the steps per second.
    """
    link_rng, user_rng = random.Random(1), random.Random(2)
    label_steps = _label_at_play_pace if pace == "play" else _label_at_ask_pace

    def sample_delay():
        return (round_trip + link_rng.uniform(-jitter, jitter)) / 2

    with tempfile.TemporaryDirectory() as directory:
        arguments = "play", "pacman-full", "--agent", "bql+advise", "--seed", 1, "--pace", pace, "--name", "a"
        with DelayedTerminal(COMMAND, *arguments, "--saves", directory, delay=sample_delay) as terminal:
            terminal.wait_for_text("steps ")
            start_time, start_step = time.monotonic(), read_step_count(terminal)
            intended_steps = label_steps(terminal, press_count, lambda: user_rng.uniform(*reaction_range))
            step_rate = (read_step_count(terminal) - start_step) / (time.monotonic() - start_time)
            terminal.send_keys("q")
            terminal.wait_for_exit()
        entries = Saves(directory).load("a").label_log.entries
    credited_steps = entries[entries["kind"] != SHARE]["step"].tolist()
    match_count = sum(intended == credited for intended, credited in zip(intended_steps, credited_steps, strict=True))
    return match_count, len(intended_steps), step_rate
