"""The episode records that `Session.train` returns."""

import pandas as pd
import pytest

from core import PLAYING, Session, Teaching

EPISODE_COUNT = 3


def create_session():
    return Session("frogger", "bql+advise", Teaching("oracle", likelihood=1), seed=1)


@pytest.fixture(scope="module")
def expected_columns():
    """Totals by episode, summed from single steps. The oracle labels every step."""
    session, rows = create_session(), []
    for _ in range(EPISODE_COUNT):
        transitions = [session.step()]
        while transitions[-1].ending == PLAYING:
            transitions.append(session.step())
        episode_return = pytest.approx(sum(transition.reward for transition in transitions))
        rows.append((episode_return, len(transitions), len(transitions), transitions[-1].ending))
    return dict(zip(("returns", "steps", "labels", "endings"), map(list, zip(*rows, strict=True)), strict=True))


def test_train_returns_each_field_as_an_attribute(expected_columns):
    episodes = create_session().train(EPISODE_COUNT)
    assert {name: getattr(episodes, name).tolist() for name in expected_columns} == expected_columns


def test_train_result_converts_to_a_dataframe_with_column_names(expected_columns):
    assert pd.DataFrame(create_session().train(EPISODE_COUNT)).to_dict("list") == expected_columns
