"""The mission files, and sessions taught for them, that the mission tests share."""

from core import Person
from core.missions.initial_agent import make_mission_session
from core.missions.schema import parse_mission

LEFT_GOAL_TEXT = '''\
title = "[b]Left[/b]"
briefing = """Go
   left."""
board = """
GWG
...
...
"""
presses = 20
episodes = 5
par = 4

[goal]
text = "Finish on the left."
finish = { columns = 1 }
'''
TRIVIAL_TEXT = '''\
title = "Up"
briefing = "Any agent wins this."
board = """
G
.
"""
reward = false
presses = 20
episodes = 50
exams = 3
par = 4

[goal]
text = "Cross."
'''
UP, LEFT = 0, 2


def parse_left_goal_mission(old="", new=""):
    """Parse `LEFT_GOAL_TEXT`, with `old` replaced by `new`."""
    assert old in LEFT_GOAL_TEXT
    return parse_mission("m.toml", LEFT_GOAL_TEXT.replace(old, new))


def demonstrate_left_goal(mission, press_count):
    """Return a session for `mission` that has had `press_count` demonstrations of the path to the left goal."""
    session = make_mission_session(mission, 0)
    person = Person(session)
    for _ in range(press_count):
        column = session.propose().state[1]
        person.show(LEFT if column else UP)
    return session
