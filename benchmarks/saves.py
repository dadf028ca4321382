"""Save size, the latency that saving adds, and durability under SIGKILL and a full disk. Every teacher is simulated.

python -m benchmarks.saves [SECTION ...]          # Linux only
"""

import itertools
import random
import resource
import shutil
import subprocess
import time
from functools import partial

from benchmarks.pty_probes import start_app, summarise_key_responses
from benchmarks.sections import run_sections
from core import Person, Saves, Session, Teaching
from core.interactive.simulated_user import SimulatedPerson, make_optimal_approver
from devtools.commands import COMMAND, ROOT, run_command

SECONDS_PER_HOUR = 3600
CHECKPOINT_COUNT = 10
_EXTRA_SECONDS_PER_INPUT = 1.5
"""Added to the simulated person's reaction time, for a total of one input every two seconds."""


def simulate_teaching(game, seconds, session=None):
    """Teach `session`, or a new one of `game`, for `seconds` at veto pace, with a checkpoint every 300. Return it."""
    session = session or Session(game, seed=1)
    session.runner.enable_rule_inference()
    session.runner.compile_loop()
    person = SimulatedPerson(session, make_optimal_approver(session.game), "veto")
    for checkpoint_time in range(300, seconds + 1, 300):
        while person.elapsed_seconds < checkpoint_time:
            previous_input_count = person.input_count
            person.teach_step()
            person.elapsed_seconds += _EXTRA_SECONDS_PER_INPUT * (person.input_count - previous_input_count)
        session.mark()
    return session


def _format_duration(function):
    """Call `function`, and return its duration as text."""
    start_time = time.perf_counter()
    function()
    return f"{(time.perf_counter() - start_time) * 1000:.0f} ms"


def report_save(name, session):
    """Save `session` as `name`, and print the file size and the time to rewrite, load and restore it."""
    saves = Saves()
    with saves.create_handle(name) as handle:
        handle.write(session.snapshot())
        write_time = _format_duration(lambda: handle.write(session.snapshot()))
    load_time = _format_duration(lambda: saves.load(name))
    loaded = saves.load(name)
    restore_time = _format_duration(lambda: loaded.at(len(loaded.points)))
    print(
        f"{name:42} {handle.path.stat().st_size / 1e6:5.2f} MB; {len(loaded.label_log.entries):,} labels,"
        f" {len(loaded.points)} points, {len(loaded.undo_history.presses)} undos; saved in {write_time},"
        f" loaded in {load_time}, back to the last point in {restore_time}",
        flush=True,
    )


def report_sizes():
    """Report saves after ten minutes of teaching, after long training, and of a large game."""
    for game in ("pacman", "frogger"):
        session = simulate_teaching(game, 600)
        report_save(f"{game}, 10 minutes", session)
        session.teach_with(teacher="oracle", likelihood=0.5)
        for episode_count in (1_000_000, 200_000):
            session.train(episode_count)
            report_save(f"{game}, and turbo to {session.curve.episode_count:,}", session)
    session = Session("pacman-full", seed=1)
    for _ in range(300):
        session.step()
        Person(session).judge(True)
    session.teach_with(teacher="oracle")
    session.train(5000)
    report_save("pacman-full, 300 labels and 5,000 episodes", session)


def report_growth():
    """Report saves after one and ten hours of teaching, and the key latency while they are autosaved."""
    session = simulate_teaching("frogger", SECONDS_PER_HOUR)
    report_save("an hour", session)
    report_save("ten hours", simulate_teaching("frogger", 9 * SECONDS_PER_HOUR, session))
    for name in ("an hour", "ten hours"):
        with start_app("resume", name) as terminal:
            terminal.capture_output(2)
            print(f"{name}: keys while it saves: {summarise_key_responses(terminal, 'yyn', 200)}")


def _count_saved_labels(name):
    return Saves().load(name).counters().labels["you"]


def report_kills():
    """Print what survives SIGKILL at random times during teaching, restoring and migrating."""
    rng, saved_count, max_lost_age = random.Random(0), 0, 0.0
    run_command("train", "pacman", "--episodes", 1, "--teacher", "none", "--save", "killed")
    for _ in range(100):
        with start_app("resume", "killed") as terminal:  # Leaving the block sends SIGKILL.
            press_times, deadline = [], time.monotonic() + rng.uniform(0.05, 1.3)
            while time.monotonic() < deadline:
                press_times.append(time.monotonic())
                terminal.send_keys(rng.choice("yn"))
                terminal.capture_output(rng.uniform(0.02, 0.06))
            kill_time = time.monotonic()
        new_count = _count_saved_labels("killed") - saved_count
        first_lost_time = [*press_times, kill_time][new_count]
        max_lost_age = max(max_lost_age, kill_time - first_lost_time)
        saved_count += new_count
    print(f"100 kills while teaching: {saved_count} labels kept; the oldest label lost was {max_lost_age:.2f} s old")
    run_command("saves", "mark", "killed")
    run_command("train", "--load", "killed", "--episodes", 2000, "--teacher", "oracle", "--save", "killed")
    version_1_paths = sorted((ROOT / "tests/core/storage/version-1").glob("*.agent"))
    for title, source_paths, arguments in [
        ("restoring", [Saves().resolve_path("killed")], ("restore", "x", "1")),
        ("migrating", version_1_paths, ("mark", "x")),
    ]:
        replaced_count = sum(_kill_during_write(rng.choice(source_paths), arguments, rng) for _ in range(50))
        print(
            f"50 kills while {title}: every save and point opened whole;"
            f" {replaced_count} had the new file, the rest the old"
        )


def _kill_during_write(source_path, arguments, rng):
    """Kill `saves *arguments` within 20 ms of its temporary file appearing. Return whether the save was replaced."""
    saves = Saves()
    path = saves.directory / "x.agent"
    shutil.copy(source_path, path)
    temporary_path = path.with_name(".x.agent.draft")
    temporary_path.unlink(missing_ok=True)
    original = saves.load("x")
    with subprocess.Popen([COMMAND, "saves", *arguments], stdout=subprocess.DEVNULL) as process:
        while not temporary_path.exists() and process.poll() is None:
            time.sleep(0.0002)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
    reloaded = saves.load("x")
    versions = reloaded, *(reloaded.at(checkpoint.id) for checkpoint in reloaded.points)
    assert original.counters() in [version.counters() for version in versions]
    return path.read_bytes() != source_path.read_bytes()


def report_large_save():
    """Report `bql+advise` on `pacman-medium`, with a checkpoint every 2,000 episodes. Each trial ends in SIGKILL."""
    session = Session("pacman-medium", "bql+advise", Teaching("oracle"))
    with Saves().create_handle("large") as handle:
        for _ in range(CHECKPOINT_COUNT):
            session.train(2000)
            checkpoint = session.mark()
            write_time = _format_duration(lambda: handle.write(session.snapshot()))
            restore_time = _format_duration(session.undo_history.checkpoints[-1][1].get_snapshot)
            peak_memory_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
            print(
                f"point {checkpoint.id}: {handle.path.stat().st_size / 1e6:.0f} MB, written in {write_time},"
                f" restored in {restore_time}, peak memory {peak_memory_mb:.0f} MB",
                flush=True,
            )
        session.teach_with(teacher="you")
        handle.write(session.snapshot())
    for turbo_seconds, key_interval in itertools.product((0.3, 8.0), (0.0, 0.1, 0.4)):
        lost_count = _count_lost_presses(turbo_seconds, key_interval)
        print(f"{turbo_seconds} s of turbo, 10 presses {key_interval} s apart, 1 s, SIGKILL: {lost_count} lost")


def _count_lost_presses(turbo_seconds, key_interval):
    initial_count = _count_saved_labels("large")
    with start_app("resume", "large") as terminal:
        for keys, seconds in [("y", 0.1), ("t", turbo_seconds), ("t", 0.1), *[("y", key_interval)] * 10]:
            terminal.send_keys(keys)
            terminal.capture_output(seconds)
        terminal.capture_output(1)
    return initial_count + 11 - _count_saved_labels("large")


def check_full_disk():
    """Check that a failed write leaves the save intact. RLIMIT_FSIZE simulates a disk that fills during the write."""
    rng = random.Random(0)
    path = Saves().save(simulate_teaching("frogger", 300), "full")
    original_bytes = path.read_bytes()
    for _ in range(20):
        max_size = rng.randrange(len(original_bytes) // 2)
        limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (max_size, max_size))
        result = run_command("saves", "mark", "full", preexec_fn=limit_file_size)
        assert result.returncode == 2
        assert "cannot save" in result.stderr
        assert path.read_bytes() == original_bytes
    print("20 writes that ran out of room: each said so, and left the save as it was")


SECTIONS = {
    "sizes": report_sizes,
    "growth": report_growth,
    "kills": report_kills,
    "full_disk": check_full_disk,
    "large": report_large_save,
}

if __name__ == "__main__":
    run_sections(SECTIONS)
