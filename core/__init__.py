"""The engine of tui-trainer. `__all__` lists its public API, which is documented in docs/python.md.

The imports are lazy, so that the command line starts without numpy.
"""

from core.utils.eager_imports import install_import_filter
lazy from core.agents.base import Feedback, Learner, Task, scratch_for, setting
lazy from core.agents.custom import CustomFeedback, CustomLearner, Observation, table
lazy from core.agents.registry import add_feedback, add_learner
lazy from core.domains.custom import CustomGame, Outcome
lazy from core.domains.game import CUT_OFF, LOST, PLAYING, TERMINATED, WON
lazy from core.domains.registry import add_game, game_from_text, make_game
lazy from core.experiments.papers import reproduce
lazy from core.experiments.study import compare
lazy from core.experiments.sweep.runner import sweep
lazy from core.jit import has
lazy from core.jit.situation import Situation
lazy from core.mdp.solver import solve
lazy from core.missions.exam import check_mission
lazy from core.missions.schema import load_mission
lazy from core.session.evaluation import evaluate
lazy from core.session.person import Person
lazy from core.session.session import Session
lazy from core.storage.directory import Saves
lazy from core.storage.export import curve_table, label_table, recording_of
lazy from core.storage.merging import merge
lazy from core.teachers.base import Teaching
lazy from core.teachers.custom import CustomTeacher
lazy from core.teachers.registry import add_teacher
lazy from core.utils.errors import TrainerError
lazy from core.utils.plugins import load_plugin

__all__ = [
    "CUT_OFF",
    "LOST",
    "PLAYING",
    "TERMINATED",
    "WON",
    "CustomFeedback",
    "CustomGame",
    "CustomLearner",
    "CustomTeacher",
    "Feedback",
    "Learner",
    "Observation",
    "Outcome",
    "Person",
    "Saves",
    "Session",
    "Situation",
    "Task",
    "Teaching",
    "TrainerError",
    "add_feedback",
    "add_game",
    "add_learner",
    "add_teacher",
    "check_mission",
    "compare",
    "curve_table",
    "evaluate",
    "game_from_text",
    "has",
    "label_table",
    "load_mission",
    "load_plugin",
    "make_game",
    "merge",
    "recording_of",
    "reproduce",
    "scratch_for",
    "setting",
    "solve",
    "sweep",
    "table",
]

install_import_filter()
