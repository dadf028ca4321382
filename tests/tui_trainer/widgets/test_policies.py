"""The policy panel's numbers, against values computed by hand."""

import re

import pytest
from textual.geometry import Size

from core import Person, Session, game_from_text
from core.interactive import view_builders
from core.interactive.views import PolicyView
from core.session.types import ActionStatistics
from devtools.pilot import launch_app, run_in_event_loop
from tests.helpers import AGENT_FAMILIES
from tests.simulated_teachers import TEACHERS
from tui_trainer.terminal.styling import TerminalCapabilities
from tui_trainer.widgets.policies import PolicyPanel


def parse_row_numbers(text, row_title):
    """Return the first four numbers of the table row in `text` that begins with `row_title`."""
    row = re.search(rf"(?:^|[ ►]){row_title} +((?:\d[.e]|\.\d).*)", text, re.MULTILINE)[1]
    return re.findall(r"[\d.]+e-\d+|\d\.\d\d|\.\d{3}|\d+%", row)[:4]


def draw_policy_panel(options, width=45):
    view = PolicyView(tuple(options), 0, "", "π_F", is_product=True)
    lines = PolicyPanel().draw_lines(view, Size(width, 9), TerminalCapabilities())
    return "\n".join("".join(text for text, _ in line) for line in lines)


def make_statistics(action, action_name, reward, feedback, combined):
    return ActionStatistics(action, action_name, reward, feedback, combined, 3, 12, 0, 0, False)


def test_policy_panel_shows_products_and_label_counts_if_wide_enough():
    options = make_statistics(0, "up", 0.8, 0.1, 0.08 / 0.26), make_statistics(1, "down", 0.2, 0.9, 0.18 / 0.26)
    assert parse_row_numbers(draw_policy_panel(options), "up") == ["0.80", "0.10", "0.08", "31%"]
    assert parse_row_numbers(draw_policy_panel(options), "down") == ["0.20", "0.90", "0.18", "69%"]
    assert not draw_policy_panel(options).endswith("12")
    assert draw_policy_panel(options, 55).endswith("3  12")
    assert all(
        len(line) <= width for width in range(40, 130) for line in draw_policy_panel(options, width).split("\n")[1:]
    )


@pytest.mark.parametrize(
    ("reward", "feedback", "combined", "expected"),
    [
        (0.02, 0.243, 0.11, [".020", "0.24", ".005", "11%"]),
        (0.92, 0.027, 0.56, ["0.92", ".027", ".025", "56%"]),
        (0.0002, 0.9, 0.02, ["2e-4", "0.90", "2e-4", "2%"]),
        (0.001, 0.001, 0.0001, ["0.00", "0.00", "0.00", "0%"]),
    ],
)
def test_policy_panel_shows_nonzero_product_for_probable_action(reward, feedback, combined, expected):
    assert (
        parse_row_numbers(
            draw_policy_panel(
                [make_statistics(0, "up", reward, feedback, combined), make_statistics(1, "down", 0.1, 0.1, 0.3)]
            ),
            "up",
        )
        == expected
    )


def test_policy_panel_uses_exponents_for_conflicting_policies():
    text = draw_policy_panel([make_statistics(0, "up", 1.0, 1e-12, 0.001), make_statistics(1, "down", 0.0, 1.0, 0.999)])
    assert parse_row_numbers(text, "up") == ["1.00", "1e-12", "1e-12", "0%"]
    assert parse_row_numbers(text, "down") == ["0.00", "1.00", "1e-9", "100%"]


@pytest.mark.parametrize("agent", AGENT_FAMILIES)
def test_policy_view_is_product_only_if_combined_policy_is_normalized_product(agent):
    person = Person(session := Session("frogger", agent, seed=3))
    is_product = []
    for step in range(12):
        transition = session.step()
        person.judge(step % 3 > 0)
        view = view_builders.build_policy_view(session, transition)
        products = [(statistics.reward + 1e-9) * statistics.feedback for statistics in view.options]
        normalized = [product / (sum(products) or 1) for product in products]
        is_product.append(normalized == pytest.approx([statistics.combined for statistics in view.options], abs=1e-6))
    assert view.is_product == all(is_product)


@run_in_event_loop
async def test_policy_panel_omits_multiplication_for_additive_method(saves):
    async with launch_app(saves, "frogger", "bql+action-biasing") as driver:
        await driver.press_keys("y")
        assert "×" not in driver.text
        assert "bonus B·H" in driver.text
        assert re.search(r"after .* \+100", driver.text)
        await driver.press_keys("tab tab question_mark")
        assert "does not multiply" in driver.text
        assert "×" not in driver.text


@run_in_event_loop
async def test_policy_panel_shows_change_in_labelled_state_after_later_steps(saves):
    async with launch_app(saves, "frogger") as driver:
        action_name = driver.session.game.actions[driver.session.move.action]
        await driver.press_keys("y space")
        # One positive label at Ĉ = 0.9 gives the five actions the weights 9:1:1:1:1, and 9/13 = 0.69.
        assert f"your y to “{action_name}”" in driver.text
        assert parse_row_numbers(driver.text, "before") == ["0.20", "0.20", "0.04", "20%"]
        assert parse_row_numbers(driver.text, "after") == ["0.20", "0.69", "0.14", "69%"]
        await driver.press_keys("z z")
        assert len(re.findall(r"20% \S+ → +8%", driver.text)) == 4
        await driver.press_keys("u")
        assert "Last press" not in driver.text


@run_in_event_loop
async def test_policy_panel_shows_change_after_relabel(saves):
    async with launch_app(saves, "frogger") as driver:
        await driver.press_keys("y r left")
        assert "Last press" not in driver.text
        await driver.press_keys("n")
        # The weights change from 9:1:1:1:1 to 1/9:1:1:1:1, and 1/37 = 0.027.
        assert [parse_row_numbers(driver.text, row_title)[1] for row_title in ("before", "after")] == ["0.69", ".027"]


@run_in_event_loop
async def test_policy_panel_shows_change_after_answer(saves):
    teacher = TEACHERS["left goal"]
    async with launch_app(saves, game_from_text(teacher.board), "apprentice", pace="veto") as driver:
        for _ in range(60):
            if driver.session.guesses():
                break
            transition = driver.session.move
            is_approved = not transition.ending and transition.action in teacher.get_approved_actions(transition.state)
            await driver.press_keys("space" if transition.ending else "y" if is_approved else "n")
        transition = driver.session.move
        probability_before = driver.session.policies().combined[transition.action]
        await driver.press_keys("b")
        probability_after = driver.session.policies().combined[transition.action]
        assert "your b" in driver.text
        assert parse_row_numbers(driver.text, "before")[3] == f"{probability_before:.0%}"
        assert parse_row_numbers(driver.text, "after")[3] == f"{probability_after:.0%}"
