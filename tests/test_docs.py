"""Every example in the docs runs, and produces the output that its page shows.

| Code block language | Check |
|---|---|
| `python` | It runs, after the page's earlier Python blocks. |
| `console` | Each `$` line runs, and its output contains the lines below it, in which `...` matches any text. |
| `toml`, `csv` | It is followed by "Save that as `NAME`" for a `console` block, as a `python` block may be. |
| `layout` | It parses as a board. |
| `sh` | Its commands and options exist. It is not run, since it needs root, a cluster or minutes. |
| `screen` | The app displays its lines. |
"""

import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
import typer

from core import Person, Session, Teaching, game_from_text, load_mission, make_game
from devtools.commands import COMMAND, ROOT, run_command
from devtools.terminal import Terminal
from tui_trainer.cli import app

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "saves/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PLAYING_PAGE = ROOT / "docs/student/playing.md"
HOW_IT_WORKS_PAGE = ROOT / "docs/student/how-it-works.md"
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```\n(?:\s*Save that as `(\S+)`)?", re.DOTALL | re.MULTILINE)
"""The groups are the language, the content, and the file name if there is one."""
CHECKED_LANGUAGES = ("python", "console", "toml", "csv", "layout", "sh", "screen")
NON_EXAMPLE_LANGUAGES = ("", "text")


def read_text(path):
    return path.read_text(encoding="utf-8")


def find_blocks(page, language):
    return [text for block_language, text, _ in CODE_BLOCK.findall(read_text(page)) if block_language == language]


def read_prose(page):
    return CODE_BLOCK.sub("", read_text(page))


def start_app(*arguments, directory):
    return Terminal("sh", "-c", f"cd {shlex.quote(str(directory))} && exec {shlex.join([COMMAND, *arguments])}")


def read_table_numbers(page, heading):
    """Return the numbers, as text, in each body row of the table in `page` whose header starts with `heading`."""
    table = re.search(rf"^\| {re.escape(heading)}.*?\n\n", read_text(page), re.DOTALL | re.MULTILINE)[0]
    return [re.findall(r"-?\d[\d.]*%?", row.replace("−", "-")) for row in table.splitlines()[2:] if row]


def assert_rounded_equal(documented_numbers, values):
    """Assert that each of `documented_numbers` is the matching one of `values`, rounded to its number of decimals."""
    expected = [
        f"{value:.0%}" if text.endswith("%") else f"{value:.{len(text.partition('.')[2])}f}"
        for text, value in zip(documented_numbers, values, strict=True)
    ]
    assert documented_numbers == expected


def check_console_example(example, directory):
    """Run the command on the first line of `example` in `directory`, and check the output on the other lines."""
    command_line, *expected_lines = example.splitlines()
    program, *arguments = shlex.split(command_line, comments=True)
    assert program == "tui-trainer"
    if arguments[0] in ("play", "resume", "arena", "race") or arguments[:2] == ["missions", "play"]:
        assert not expected_lines
        with start_app(*arguments, directory=directory) as terminal:
            terminal.wait_for_text("q quit")
            terminal.send_keys("ynyq")
            assert terminal.wait_for_exit() == 0
        return
    result = run_command(*arguments, cwd=directory)
    assert result.returncode == 0, result.stderr
    if "--out" not in arguments:
        assert result.stdout, result.stderr
    for expected_line in expected_lines:
        pattern = ".*".join(map(re.escape, expected_line.split("...")))
        assert re.search(f"^{pattern}$", result.stdout, re.MULTILINE), result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if find_blocks(page, "python") or find_blocks(page, "console")],
    ids=lambda page: page.name,
)
def test_page_examples_run_in_order(page, tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    for _, text, file_name in CODE_BLOCK.findall(read_text(page)):
        if file_name:
            (tmp_path / file_name).write_text(text, encoding="utf-8")
    if script := "\n".join(find_blocks(page, "python")):
        command = [sys.executable, "-c", script]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stderr
    for example in re.split(r"^\$ ", "".join(find_blocks(page, "console")), flags=re.MULTILINE)[1:]:
        check_console_example(example, tmp_path)


def test_every_code_block_has_a_check():
    for page in PAGES:
        blocks = CODE_BLOCK.findall(read_text(page))
        console_text = "".join(find_blocks(page, "console"))
        assert 2 * len(blocks) == read_text(page).count("```"), page
        for language, text, file_name in blocks:
            assert language in (*CHECKED_LANGUAGES, *NON_EXAMPLE_LANGUAGES), page
            if language == "console":
                assert text.startswith("$ "), page
            if language == "screen":
                assert page in (PLAYING_PAGE, HOW_IT_WORKS_PAGE), page
            if language in ("toml", "csv"):
                assert file_name, page
            if file_name:
                assert file_name in console_text, page


def test_quoted_commands_use_only_existing_options():
    text = "".join(map(read_text, PAGES)).replace("\\\n", "")
    command_lines = re.findall(r"(?:^|`|bin/)(?:tui-trainer|\./play) ([^`#\n]+)", text, re.MULTILINE)
    assert command_lines
    for command_line in command_lines:
        command = typer.main.get_command(app)
        arguments = shlex.split(command_line)
        while arguments and hasattr(command, "commands") and not arguments[0].startswith("-"):
            command = command.commands[arguments.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {argument for argument in arguments if argument.startswith("--")} <= options, command_line


def test_layout_blocks_parse_and_cover_every_game_kind():
    kinds = {game_from_text(text).kind for page in PAGES for text in find_blocks(page, "layout")}
    assert kinds == {"pacman", "frogger", "maze"}


def list_anchors(page):
    """Return the anchors that GitHub generates from the headings of `page`."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def list_local_links(page):
    """Return the target path and the anchor, or "", of each relative link in `page`."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def test_local_links_have_existing_targets():
    for page in PAGES:
        for target, anchor in list_local_links(page):
            assert target.exists(), (page, target)
            if anchor:
                assert anchor in list_anchors(target), (page, target, anchor)


def test_readme_links_to_every_page():
    targets = {target for target, _ in list_local_links(ROOT / "README.md")}
    assert {page.resolve() for page in (ROOT / "docs").rglob("*.md")} <= targets


def test_pages_referenced_in_source_exist():
    packages = "core", "tui_trainer", "benchmarks", "devtools"
    source_paths = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    page_names = {name for path in source_paths for name in re.findall(r"docs/[\w/-]+\.md", read_text(path))}
    assert page_names
    assert [name for name in page_names if not (ROOT / name).exists()] == []


def test_campaign_table_matches_the_missions():
    text = read_text(ROOT / "docs/missions.md")
    rows = re.findall(r"^\| (\d+) \| `(\S+)` \|.*\| (\d+) \| (\d+) \|$", text, re.MULTILINE)
    assert rows
    for mission_number, *documented_values in rows:
        mission = load_mission(mission_number)
        assert documented_values == [mission.name, str(mission.par), str(mission.presses)]


@pytest.mark.slow
def test_first_mission_screens_match_the_student_guide(tmp_path, saves):
    policy_screen, hypothesis_screen = find_blocks(PLAYING_PAGE, "screen")
    with start_app("missions", "play", "hello", directory=tmp_path) as terminal:
        for line in (*policy_screen.splitlines(), "Right? y/n", "I don't know what you want yet."):
            terminal.wait_for_text(line.strip())
    session = Session(load_mission("lily-pad").game, teaching=Teaching("wish:clause=take the leftmost goal"))
    while not any(hypothesis.text in hypothesis_screen for hypothesis in session.guesses()[:1]):
        assert session.step().step < 200
    session.teach_with(teacher="you")
    saves.save(session, "frog")
    with start_app("resume", "frog", directory=tmp_path) as terminal:
        terminal.wait_for_text(re.sub(r"\d+%", f"{session.guesses()[0].chance:.0%}", hypothesis_screen.strip()))


def train_until_up_is_greedy(c_hat=0.9):
    """Return an untaught Frogger session whose proposed and greedy action is "up", and that action's index."""
    session = Session("frogger", f"q+advise:c_hat={c_hat}")
    up_action = session.game.actions.index("up")
    while not (session.propose().action == up_action and session.policies()[0][up_action] > 0.5):
        assert session.step().step < 5000
    return session, up_action


def compute_reference_policies(c_hat, wrong_count):
    """Return π_R, π_F and π with the greedy action first, from ε-greedy and the paper's Equation 2 alone."""
    pi_r = np.array([0.9, 0, 0, 0, 0]) + 0.1 / 5
    delta = np.array([-wrong_count, 0, 0, 0, 0], float)
    pi_f = c_hat**delta * (1 - c_hat) ** (delta.sum() - delta)
    return pi_r, pi_f / pi_f.sum(), pi_r * pi_f / (pi_r @ pi_f)


def compute_session_policies(c_hat, wrong_count):
    """Return the same policies as `compute_reference_policies`, from a session that has received the labels."""
    session, up_action = train_until_up_is_greedy(c_hat)
    for _ in range(wrong_count):
        Person(session).judge(right=False)
    return [np.roll(policy, -up_action) for policy in session.policies()]


@pytest.mark.parametrize("compute_policies", [compute_reference_policies, compute_session_policies])
def test_worked_example_numbers_match_the_policies(compute_policies):
    pi_r, pi_f, pi = compute_policies(0.9, 1)
    weights, products = pi_f / pi_f[1], pi_r * pi_f
    greedy_row, other_row, total_row = read_table_numbers(HOW_IT_WORKS_PAGE, "Move")
    for row, action, delta in [(greedy_row, 0, -1), *((other_row, action, 0) for action in range(1, 5))]:
        assert_rounded_equal(row, [pi_r[action], delta, weights[action], pi_f[action], products[action], pi[action]])
    assert_rounded_equal(total_row, [column.sum() for column in (pi_r, weights, pi_f, products, pi)])
    expected_sentence = (
        f"π_F is {greedy_row[2]} / {total_row[1]} = {greedy_row[3]}, "
        f"and π is {greedy_row[4]} / {total_row[3]} = {greedy_row[5]}"
    )
    assert expected_sentence in read_text(HOW_IT_WORKS_PAGE)
    for c_hat, wrong_count, probability in read_table_numbers(HOW_IT_WORKS_PAGE, "Ĉ"):
        assert_rounded_equal([probability], [compute_policies(float(c_hat), int(wrong_count))[2][0]])


@pytest.mark.slow
def test_worked_example_screen_matches_the_app(tmp_path, saves):
    session, _ = train_until_up_is_greedy()
    session.pace = "veto"
    saves.save(session, "frog")
    (expected_screen,) = find_blocks(HOW_IT_WORKS_PAGE, "screen")
    with start_app("resume", "frog", directory=tmp_path) as terminal:
        terminal.wait_for_text("Wants up.")
        terminal.send_keys("n")
        for line in expected_screen.splitlines():
            terminal.wait_for_text(line)


def test_worked_potentials_match_the_small_maze():
    maze = make_game("maze-4x6")
    distances = maze.dynamics.goal_distances.tolist()
    for distance, unshaped_value, shaped_value in read_table_numbers(HOW_IT_WORKS_PAGE, "Steps from the goal"):
        potential = maze.dynamics.compute_potential(np.array([distances.index(int(distance))], np.int32))
        assert_rounded_equal([unshaped_value], [maze.highest_value])
        assert_rounded_equal([shaped_value], [potential])
        assert_rounded_equal([shaped_value], [5 - 0.1 * int(distance) / 0.8])
