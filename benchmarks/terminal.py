"""The app's latency, output size and memory in a pseudo-terminal, 80x24 in 256 colours. Linux only: it reads /proc.

python -m benchmarks.terminal [SECTION ...]
"""

import asyncio
import json
import os
import random
import re
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.pty_probes import (
    measure_exam_seconds,
    measure_key_response,
    start_app,
    summarise_key_responses,
    write_large_layout,
)
from benchmarks.sections import run_sections
from core import Saves
from core.missions.schema import list_campaign_files
from devtools.commands import COMMAND, run_command
from devtools.pilot import fuzz_app
from devtools.terminal import CURSOR_POSITION_QUERY, Terminal

ADVISE_OPTIONS = "--agent", "bql+advise"


def _read_memory_mb(terminal, field="VmHWM"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{terminal.process.pid}/status").read_text())[1]) / 1024


def _read_cpu_seconds(terminal):
    user_and_system_ticks = Path(f"/proc/{terminal.process.pid}/stat").read_text().split()[13:15]
    return sum(map(int, user_and_system_ticks)) / os.sysconf("SC_CLK_TCK")


def _start_turbo(terminal):
    """Start turbo, and wait until the compiled loop has run for two seconds."""
    terminal.send_keys("t")
    terminal.wait_for_text("full speed")
    terminal.capture_output(1.5)
    while "Compiling" in terminal.text:
        terminal.capture_output(0.5)
    terminal.capture_output(2)


def _read_turbo_rate(terminal):
    match = re.search(r"turbo ([\d.]+)([kM]?)/s", terminal.text)
    return float(match[1]) * {"": 1, "k": 1e3, "M": 1e6}[match[2]] if match else 0.0


def _summarise_turbo_latency(terminal, seconds):
    latencies, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        # The help screen pauses turbo, so only the key that opens it is measured.
        latencies.append(measure_key_response(terminal, "?", b"Keys").latency_ms)
        assert measure_key_response(terminal, " ", b"games"), "the help screen did not close"
        terminal.capture_output(random.uniform(0.1, 0.3))
    return f"p95 {np.percentile(latencies, 95):.1f} ms, worst {max(latencies):.1f}"


def report_startup():
    """Print the median time to the first frame, and the latency of the first key, with an empty compilation cache."""
    for arguments in [(), ("play", "pacman"), ("play", "frogger-6x6", *ADVISE_OPTIONS), ("play", "pacman-full")]:
        startup_times, latencies = [], []
        for _ in range(7):
            with tempfile.TemporaryDirectory() as empty_cache:
                start_time = time.perf_counter()
                with Terminal(COMMAND, *arguments, NUMBA_CACHE_DIR=empty_cache) as terminal:
                    while CURSOR_POSITION_QUERY not in terminal.output:
                        terminal.read(1)
                    startup_times.append(time.perf_counter() - start_time)
                    latencies.append(measure_key_response(terminal, "y" if arguments else "j").latency_ms)
        print(
            f"{' '.join(arguments) or 'home':38} first board {np.median(startup_times):.2f} s; first key, "
            f"nothing compiled, {np.median(latencies):.0f} ms"
        )


def report_key_latency():
    """Print the latency and output size of key presses, by game, agent and screen."""
    for game, agent in [
        ("pacman", "bql+advise"),
        ("frogger", "bql+advise"),
        ("pacman", "apprentice"),
        ("frogger", "apprentice"),
        ("maze-15x15", "rmax+potential+advise"),
        ("pacman-full", "apprentice"),
        ("frogger-wide", "apprentice"),
        (write_large_layout(), "apprentice"),
    ]:
        with start_app("play", game, "--agent", agent, "--seed", 1) as terminal:
            print(f"{Path(game).stem:13} {agent:22} {summarise_key_responses(terminal, 'yny')}")
    with start_app("play", "frogger", "--seed", 1) as terminal:
        summarise_key_responses(terminal, "yny", 100, 0)
        for title, open_key, measured_keys, close_key in [
            ("overlay", "x", "yn", "\x1b"),
            ("twin", "a", "yn", "a"),
            ("zoom", "", "z", "\x1b"),
            ("review", "r", ["\x1b[D", "\x1b[C"], "r"),
            ("help", "", "?", ""),
            ("settings", "e", "-+", "e"),
            ("report card", "", "c", ""),
            ("saves", "l", "jk", ""),
        ]:
            terminal.send_keys(open_key)
            terminal.capture_output(1)
            print(f"{title:36} {summarise_key_responses(terminal, measured_keys, 100)}")
            terminal.send_keys(close_key)
            terminal.capture_output(0.2)
    with start_app() as terminal:
        terminal.send_keys("fjj")
        print(f"{'home, choosing a game':36} {summarise_key_responses(terminal, '+', 100)}")
    with start_app("missions", "play", "two-wishes", "--seed", 1) as terminal:
        print(f"{'a mission':36} {summarise_key_responses(terminal, 'ynyu', 60)}")
    with start_app("play", "pacman", size=(200, 50)) as terminal:
        print(f"{'pacman at 200x50':36} {summarise_key_responses(terminal, 'yny')}")


def report_exams():
    """Print the duration of each campaign mission's exam."""
    for name in list_campaign_files():
        print(f"{name:12} from Enter to the result, skipped through: {measure_exam_seconds(name):.2f} s")


def report_idle_usage():
    """Print the output size, CPU load and peak memory of ten seconds without input."""
    with start_app("play", "pacman") as terminal:
        summarise_key_responses(terminal, "yn", 40)
        terminal.capture_output(3)
        initial_cpu_seconds = _read_cpu_seconds(terminal)
        byte_count = len(terminal.capture_output(10))
        cpu_load = (_read_cpu_seconds(terminal) - initial_cpu_seconds) / 10
        print(f"idle for 10 s: {byte_count} bytes, {cpu_load:.1%} CPU, {_read_memory_mb(terminal):.0f} MB")


def report_turbo():
    """Print turbo's output rate, speed relative to `train`, key latency and memory, with a cold and a warm cache."""
    for game, agent, episode_count in (
        ("pacman", "bql+advise", 2_000_000),
        ("pacman", "apprentice", 100_000),
        ("pacman-full", "apprentice", 500),
    ):
        summary = json.loads(run_command("train", game, "--agent", agent, "--episodes", episode_count, "--json").stdout)
        for cache_state in ("cold", "warm"):
            name = f"{game}-{agent}-{cache_state}"
            arguments = "play", game, "--agent", agent, "--teacher", "oracle", "--name", name
            with tempfile.TemporaryDirectory() as empty_cache:
                environment = {"NUMBA_CACHE_DIR": empty_cache} if cache_state == "cold" else {}
                with start_app(*arguments, **environment) as terminal:
                    _start_turbo(terminal)
                    kb_per_second = len(terminal.capture_output(6)) / 6000
                    relative_speed = _read_turbo_rate(terminal) / (summary["steps"] / summary["seconds"])
                    print(
                        f"{name:28} {kb_per_second:.1f} kB/s, {relative_speed:.0%} of train's speed, "
                        f"keys {_summarise_turbo_latency(terminal, 10)}, {_read_memory_mb(terminal):.0f} MB at most"
                    )


def report_first_turbo():
    """Print turbo's ramp-up time after 20 seconds of teaching from an empty cache, and the exit time mid-compile."""
    for game in "pacman", "frogger", "frogger-6x6", "pacman-full":
        with tempfile.TemporaryDirectory() as cache, start_app("play", game, NUMBA_CACHE_DIR=cache) as terminal:
            start_time = time.perf_counter()
            latency = summarise_key_responses(terminal, "yny", 40, 0.3)
            terminal.capture_output(start_time + 20 - time.perf_counter())
            start_time, samples = time.perf_counter(), []
            terminal.send_keys("t")
            while (elapsed := time.perf_counter() - start_time) < 6:
                terminal.capture_output(0.02)
                samples.append((elapsed, _read_turbo_rate(terminal)))
            steady_rate = np.median([rate for elapsed, rate in samples if elapsed > 4])
            ramp_time = next(elapsed for elapsed, rate in samples if rate > steady_rate / 2)
            print(
                f"{game:12} shows over half of its {steady_rate:,.0f} steps a second after {ramp_time:.2f} s;"
                f" keys {latency}"
            )
        with tempfile.TemporaryDirectory() as cache, start_app("play", game, NUMBA_CACHE_DIR=cache) as terminal:
            terminal.capture_output(4)
            start_time = time.perf_counter()
            terminal.send_keys("q")
            terminal.wait_for_exit()
            print(f"{'':12} quits in mid-compile in {time.perf_counter() - start_time:.2f} s")


def report_endurance():
    """Print the episode count, resident memory and key latency after each of ten minutes of turbo."""
    with start_app("play", "pacman", *ADVISE_OPTIONS, "--teacher", "oracle") as terminal:
        _start_turbo(terminal)
        for minute in range(1, 11):
            latency = _summarise_turbo_latency(terminal, 60)
            print(
                f"minute {minute:2}: {re.search(r'games +[^ ]+', terminal.text)[0]}, "
                f"{_read_memory_mb(terminal, 'VmRSS'):.0f} MB, keys {latency}",
                flush=True,
            )


def run_fuzzer():
    """Send 10,000 random inputs to the app. A crash propagates as an exception."""
    asyncio.run(fuzz_app(Saves(), 99, 10_000))
    print("10,000 random keys and resizes: no crash")


SECTIONS = {
    "start": report_startup,
    "keys": report_key_latency,
    "exams": report_exams,
    "idle": report_idle_usage,
    "turbo": report_turbo,
    "first_turbo": report_first_turbo,
    "endurance": report_endurance,
    "mashing": run_fuzzer,
}

if __name__ == "__main__":
    run_sections(SECTIONS)
