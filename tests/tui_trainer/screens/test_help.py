"""The help screen."""

import pytest

from devtools.pilot import launch_app, run_in_event_loop
from tui_trainer.terminal.styling import TerminalCapabilities


@run_in_event_loop
async def test_help_is_not_truncated_and_lists_each_key_once(saves):
    async with launch_app(saves, pace="campaign") as driver:
        for keys in (
            "",
            "enter",
            "enter enter",
            "space",
            "escape escape up enter",
            "escape a",
            "enter",
            "escape escape f",
        ):
            await driver.press_keys(keys)
            screen = driver.app.screen
            listed_keys = [name for names, _ in screen.iter_documented_bindings() for name in names.split()]
            await driver.press_keys("question_mark")
            assert "…" not in driver.text
            assert len(listed_keys) == len(set(listed_keys))
            assert all(line in " ".join(driver.text.split()) for line in screen.ABOUT)
            await driver.press_keys("x")


@run_in_event_loop
async def test_help_opens_command_palette_on_ctrl_p(saves):
    async with launch_app(saves) as driver:
        await driver.press_keys("question_mark ctrl+p u n d o")
        await driver.wait_until("Undo the last press (u)", timeout=10)


@run_in_event_loop
async def test_help_opens_at_topic_selected_by_tab_click_or_zoom(saves):
    async with launch_app(saves) as driver:
        await driver.press_keys("n question_mark")
        assert "Keys: teaching" in driver.text
        await driver.press_keys("x tab tab question_mark")
        assert "Help: its choice" in driver.text
        assert "50% became 10%" in " ".join(driver.text.split())
        await driver.press_keys("tab")
        assert "Keys: teaching" in driver.text
        await driver.press_keys("x @y/n_labels question_mark")
        assert "Help: the counters" in driver.text
        assert "90 labels in 100" in driver.text
        assert "1 from you" in driver.text
        await driver.press_keys("@list_the_keys")
        assert "Keys: teaching" in driver.text
        await driver.press_keys("x z z z question_mark")
        assert "Help: the score chart" in driver.text
        await driver.press_keys("x escape question_mark")
        assert "Keys: teaching" in driver.text
        assert driver.session.steps == 2


@run_in_event_loop
async def test_help_shows_product_and_normalization_with_current_numbers(saves):
    async with launch_app(saves, "frogger", pace="veto") as driver:
        await driver.press_keys("n question_mark tab")
        assert "0.20 × 0.24 = 0.049" in driver.text
        assert "0.049 of the 0.20 that all moves have is 24%" in driver.text


@pytest.mark.parametrize(("agent", "page_count"), [("apprentice", 7), ("bql+tamer", 5)])
@run_in_event_loop
async def test_help_pages_fit_minimum_terminal_size(saves, agent, page_count):
    async with launch_app(saves, "frogger", agent, capabilities=TerminalCapabilities(is_ascii=True)) as driver:
        await driver.press_keys("y n y y question_mark tab")
        for _ in range(page_count):
            assert "Keys:" not in driver.text
            explanation = driver.app.screen.query_one("#explanation")
            size = explanation.size
            assert explanation.get_content_height(size, size, size.width) <= size.height, driver.text
            await driver.press_keys("tab")
        assert "Keys:" in driver.text
