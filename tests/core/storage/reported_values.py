"""The values that a session reports through the public API. Release 0.2.0 wrote them to `release-0.2.0/expected`."""

import json

from core import curve_table, label_table

MAX_STATE_COUNT = 12


def describe_options(session):
    """Return the stored values of each action. π_F and π are omitted, since they are derived from these."""
    return [
        [
            [option.action, option.rights, option.wrongs, option.value, option.spread]
            for option in session.options(state)
        ]
        for state in session.runner.get_states()[2 : 2 + MAX_STATE_COUNT]
    ]


def describe_state(session):
    counters = session.counters()
    return {
        "agent": session.agent.name,
        "game": session.game.name,
        "teacher": session.teaching.teacher,
        "pace": session.pace,
        "counters": [counters.episodes, counters.steps, counters.labels],
        "curve": curve_table(session),
        "options": describe_options(session),
        "guesses": [[hypothesis.text, hypothesis.chance] for hypothesis in session.guesses()],
    }


def describe_session(session):
    """Return the reported values of `session` after a JSON round trip, which converts tuples to lists."""
    description = describe_state(session) | {
        "seed": session.seed,
        "labels": label_table(session),
        "moves": [
            [transition.step, transition.episode, transition.action, transition.reward, transition.ending]
            for transition in session.history
        ],
        "points": session.points,
        "point_states": [describe_state(session.at(checkpoint.id)) for checkpoint in session.points],
    }
    return json.loads(json.dumps(description))
