"""A race gives the person and the agent the same random stream."""

from core import Session
from core.interactive.race import Race


def start_race(step_count):
    """Return a race, and its opponent's rollout after `step_count` steps."""
    race = Race("pacman-small", 5, Session("pacman-small"), "opponent")
    opponent_rollout = race.start_opponent_rollout()
    for _ in range(step_count):
        opponent_rollout.take_step()
    return race, opponent_rollout


def test_race_gives_same_state_and_return_for_same_actions():
    race, opponent_rollout = start_race(8)
    for transition in opponent_rollout.transitions:
        race.take_action(race.game.actions[transition.action])
    assert race.player_rollout.state.tolist() == opponent_rollout.state.tolist()
    assert race.player_rollout.get_return() == opponent_rollout.get_return()


def test_make_rematch_changes_random_stream():
    race, opponent_rollout = start_race(8)
    rematch_rollout = race.make_rematch().player_rollout
    for transition in opponent_rollout.transitions:
        rematch_rollout.take_step(transition.action)
    assert rematch_rollout.state.tolist() != opponent_rollout.state.tolist()
