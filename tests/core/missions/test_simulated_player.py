"""The simulated person against the campaign."""

import pytest

from core import Person, TrainerError, load_mission
from core.missions.exam import describe_violation
from core.missions.goal_policy import get_goal_policy
from core.missions.initial_agent import make_mission_session
from core.missions.schema import list_campaign_files
from core.missions.simulated_player import calibrate_mission
from tests.core.missions.mission_samples import parse_left_goal_mission


@pytest.mark.slow
@pytest.mark.parametrize("name", list_campaign_files())
def test_calibrate_mission_confirms_campaign_difficulty_and_par(name):
    mission = load_mission(name)
    calibration = calibrate_mission(mission)
    assert calibration.twin_failures >= 8
    assert calibration.passes >= 8
    assert mission.par == pytest.approx(calibration.par, rel=0.25)


def test_calibrate_mission_rejects_board_too_large_to_solve(monkeypatch):
    monkeypatch.setattr("core.mdp.transition_table._get_max_states", lambda game: 3)
    with pytest.raises(TrainerError, match="too large"):
        calibrate_mission(parse_left_goal_mission("GWG\n...", "GWG\n...\n...\n...\n..."))


@pytest.mark.slow
def test_ask_pace_prompts_before_most_forbidden_actions():
    mission = load_mission("questions")
    game, policy = mission.game, get_goal_policy(mission.game, mission.goal)
    veto_count = violation_count = 0
    for seed in range(3):
        session = make_mission_session(mission, seed)
        person = Person(session)
        for _ in range(40):
            proposal = session.propose()
            is_right = game.actions[proposal.action] in policy.list_approved_actions(game.build_scene(proposal.state))
            if person.is_worth_asking() and person.judge(is_right).sign <= 0:
                session.propose(again=True)
                veto_count += 1
            elif describe_violation(mission.goal, game, session.step()) == "went out of bounds":
                violation_count += 1
    assert violation_count <= 0.2 * (veto_count + violation_count)
