"""The teaching screen."""

import asyncio
import re

import pytest

from core import Session, Teaching, game_from_text, load_plugin
from devtools.commands import ROOT
from devtools.pilot import launch_app, run_in_event_loop
from tests.helpers import AGENT_FAMILIES, assert_sessions_equal
from tests.simulated_teachers import TEACHERS

LEFT_GOAL_TEACHER = TEACHERS["left goal"]


async def teach_until_leftmost_goal_hypothesis(driver):
    for _ in range(60):
        if "I think you want me to take the leftmost goal" in driver.text:
            return
        transition = driver.session.move
        if transition.after is not None:
            await driver.press_keys("space")
        else:
            await driver.press_keys(
                "y" if transition.action in LEFT_GOAL_TEACHER.get_approved_actions(transition.state) else "n"
            )
    raise AssertionError(driver.text)


@run_in_event_loop
async def test_turbo_explains_uniform_policy_and_hides_label_prompts(saves):
    label_prompts = "you teach", "Press y or n", "y right", "✓ right"
    async with launch_app(saves, "frogger", "q+advise") as driver:
        driver.disable_compilation()
        await driver.press_keys("t")
        await driver.wait_until(lambda: "0.92" in driver.text and "Even π_R" not in driver.text)
        assert "Even π_F" in driver.text
        assert not any(prompt in driver.text for prompt in label_prompts)
        await driver.press_keys("t")
        assert "Even" not in driver.text
        assert all(prompt in driver.text for prompt in label_prompts)


@run_in_event_loop
async def test_board_shows_combined_action_probabilities(saves):
    async with launch_app(saves, "frogger", pace="veto") as driver:
        await driver.press_keys("n")
        # The weights 1/9:1:1:1:1 give four actions 9/37 each. The fifth's 1/37 is below the threshold for an arrow.
        board = "\n".join(line[:32] for line in driver.text.split("\n")[1:18])
        assert re.findall(r"\d+%", board) == ["24%"] * 4


@run_in_event_loop
async def test_hypothesis_is_shown_accepted_rejected_and_restored_by_undo(saves):
    async with launch_app(saves, game_from_text(LEFT_GOAL_TEACHER.board), "apprentice", pace="veto") as driver:
        await driver.press_keys("g")
        assert "no guess for you to answer" in driver.text
        assert "don't know what you want" in driver.text
        await teach_until_leftmost_goal_hypothesis(driver)
        hypotheses_before = driver.session.guesses()
        await driver.press_keys("g")
        assert "Then I will take the leftmost goal" in driver.text
        assert driver.session.guesses()[0].chance > 0.95
        await driver.press_keys("u b w")
        assert "Wishes" in driver.text
        assert "take the leftmost goal" not in [hypothesis.text for hypothesis in driver.session.guesses()]
        await driver.press_keys("u")
        assert driver.session.guesses() == hypotheses_before


@run_in_event_loop
async def test_hypothesis_is_accepted_by_click(saves):
    async with launch_app(saves, game_from_text(LEFT_GOAL_TEACHER.board), "apprentice", pace="veto") as driver:
        await teach_until_leftmost_goal_hypothesis(driver)
        await driver.click_text("g yes")
        await driver.wait_until("Then I will take the leftmost goal", timeout=10)


@run_in_event_loop
async def test_label_shows_effect_and_undo_restores_session(saves):
    async with launch_app(saves) as driver:
        action_name = driver.session.game.actions[driver.session.move.action]
        await driver.press_keys("n")
        assert re.search(f"You said n to “{action_name}”: +chance 50% → 10%", driver.text)
        await driver.press_keys("u")
        unlabelled_session = Session("pacman", "bql+advise", seed=1)
        unlabelled_session.step()
        assert_sessions_equal(driver.session, unlabelled_session)
        await driver.press_keys("u")
        assert "no press to take back" in driver.text


@run_in_event_loop
async def test_terminal_transition_is_shown_and_can_be_labelled(saves):
    async with launch_app(saves, "frogger") as driver:
        await driver.repeat_key("space", until=lambda: driver.session.move.ending)
        last_transition = driver.session.move
        assert "and LOST" in driver.text
        await driver.press_keys("n")
        assert driver.session.options(last_transition.state)[last_transition.action].wrongs == 1
        assert driver.session.curve.points["labels"].tolist() == [1]


@run_in_event_loop
async def test_oracle_and_turbo_match_session_train(saves):
    async with launch_app(saves, teacher="oracle") as driver:
        await driver.wait_until(lambda: "working" not in driver.text)
        await driver.press_keys("space space")
        assert "oracle: " in driver.text
        await driver.press_keys("t")
        await driver.wait_until(lambda: driver.session.curve.episode_count > 400)
        await driver.press_keys("t")
        returns = driver.session.curve.points["return"][:400].tolist()
        assert "best possible 504" in driver.text
        assert "oracle~" in driver.text
    assert returns == Session("pacman", "bql+advise", Teaching("oracle"), seed=1).train(400).returns.tolist()
    assert sum(returns[-50:]) / 50 > 480


@run_in_event_loop
async def test_veto_proposes_again_in_same_state(saves):
    async with launch_app(saves, "frogger", pace="veto") as driver:
        first_proposal = driver.session.move
        await driver.press_keys("n")
        assert driver.session.steps == 0
        assert driver.session.options(first_proposal.state)[first_proposal.action].wrongs == 1
        proposed = driver.session.move.action
        await driver.press_keys("y")
        assert [transition.action for transition in driver.session.history] == [proposed]


@run_in_event_loop
async def test_ask_pace_waits_when_uncertain_and_plays_when_confident(saves):
    async with launch_app(saves, agent="apprentice", pace="ask") as driver:
        await asyncio.sleep(0.5)
        assert driver.session.steps == 0
        assert "Right? y/n" in driver.text
        driver.session.teach_with(teacher="oracle")
        driver.session.train(30)
        driver.session.teach_with(teacher="you")
        await driver.press_keys("question_mark x" + " right_square_bracket" * 4 + " space")
        step_count = driver.session.steps
        await driver.wait_until(lambda: driver.session.steps > step_count + 3)


@run_in_event_loop
async def test_arrow_keys_demonstrate_legal_actions(saves):
    async with launch_app(saves, pace="veto") as driver:
        await driver.press_keys("up")
        assert "Up is not possible here" in driver.text
        await driver.press_keys("left down down")
        assert [transition.action for transition in driver.session.history] == [2, 1, 1]
        assert driver.session.counters().labels["you"] == 3


@run_in_event_loop
async def test_arrow_key_after_episode_end_only_starts_next_episode(saves):
    async with launch_app(saves, "frogger") as driver:
        await driver.repeat_key("up", until=lambda: driver.session.move.ending)
        assert "space starts anew." in driver.text
        step_count = driver.session.steps
        await driver.press_keys("up")
        assert "That game was over" in driver.text
        assert driver.session.steps == step_count
        await driver.press_keys("up")
        assert "That game was over" not in driver.text
        assert driver.session.steps == step_count + 1


@run_in_event_loop
async def test_label_at_play_pace_is_credited_to_recent_transitions(saves):
    async with launch_app(saves, "pacman-full", pace="play") as driver:
        await driver.wait_until(lambda: driver.session.steps > 3)
        await driver.press_keys("n")
        assert "credited to" in driver.text
        assert driver.session.label_log.entries["credit"].sum() == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "agent"),
    [
        *(("maze-4x6", agent) for agent in AGENT_FAMILIES),
        ("river", "softmax-q+last-word"),
        ("gym:FrozenLake-v1", "apprentice"),
    ],
)
@run_in_event_loop
async def test_teach_screen_labels_and_shows_overlays_for_every_agent_family_and_added_game(saves, game, agent):
    for example in (ROOT / "docs/examples").glob("*.py"):
        load_plugin(example)
    async with launch_app(saves, game, agent) as driver:
        await driver.press_keys("y n")
        assert "Its choice" in driver.text
        assert "Last press: your n" in driver.text
        overlay, overlay_names = driver.app.screen.dashboard.overlay, set()
        await driver.press_keys("x")
        while overlay.name:
            assert overlay.name not in overlay_names  # Otherwise the cycle would never end.
            overlay_names.add(overlay.name)
            await driver.press_keys("x")
        assert overlay_names >= {"π", "π_R", "π_F", "value", "labels"}
        assert ("Φ" in overlay_names) == ("potential" in agent)


@run_in_event_loop
async def test_approved_proposal_is_not_prompted_again_after_pace_change(saves):
    async with launch_app(saves, "pacman-full", pace="veto") as driver:
        await driver.press_keys("m m y y")
        assert driver.session.label_log.entries["step"].tolist() == [1, 2]


@run_in_event_loop
async def test_label_right_after_play_starts_applies_to_displayed_transition(saves):
    async with launch_app(saves, pace="veto") as driver:
        proposed = driver.session.move
        await driver.press_keys("left_square_bracket left_square_bracket left_square_bracket p n")
        assert driver.session.label_log.entries[["step", "action"]].tolist() == [(1, proposed.action)]


@run_in_event_loop
async def test_undo_of_many_steps_requires_confirmation(saves):
    async with launch_app(saves, "frogger", teacher="oracle") as driver:
        await driver.wait_until(lambda: "working" not in driver.text)
        await driver.press_keys("y" + " space" * 35 + " u")
        assert "Press u again" in driver.text
        assert driver.session.steps > 35
        await driver.press_keys("u")
        assert driver.session.steps == 0
        assert driver.session.counters().labels == {"you": 0, "oracle": 0}
