"""The `Mission` type, the parser of mission files, and the built-in campaign. docs/missions.md gives the format."""

import math
import os
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from core.agents.spec import AgentSpec, parse_agent
from core.domains.game import Game
from core.domains.registry import game_from_text, get_game_descriptions, get_registration_count, make_game
from core.interactive.pacer import PACES
from core.missions.goal import Goal
from core.missions.goal_parser import RULE_KEYS, parse_goal
from core.teachers.base import Teaching
from core.utils.errors import TrainerError, make_unknown_name_error
from core.utils.toml_table import TomlTable, read_toml_text

_CAMPAIGN_DIRECTORY = Path(__file__).with_name("campaign")
_SETTING_KEYS = ("title", "briefing", "moral", "game", "board", "agent", "pace", "reward", "lamps")
_LIMIT_KEYS = ("presses", "episodes", "par", "exams")
_TABLE_KEYS = ("goal", "exam", "heckler", "habit")


class ExamConfig(NamedTuple):
    """A mission's [exam] table."""

    game: Game
    episode_count: int
    min_success_count: int
    """The episodes that must satisfy the goal for a pass."""
    max_steps: int
    """The step limit of each episode."""


class HabitConfig(NamedTuple):
    """A mission's [habit] table: the agent is pretrained with `press_count` simulated demonstrations of `goal`."""

    goal: Goal
    press_count: int


@dataclass(frozen=True, eq=False)
class Mission:
    """A validated mission file. Most fields are named after its keys."""

    name: str
    text: str
    """The file's content, which a save embeds."""
    title: str
    briefing: str
    moral: str
    game: Game
    agent: AgentSpec
    teaching: Teaching
    pace: str
    lamps: bool
    """Whether a press places a lamp, which defines the potential, instead of giving a label."""
    goal: Goal
    presses: int
    """The maximum number of presses."""
    episodes: int
    """The maximum number of training episodes."""
    exams: int
    """The maximum number of exams."""
    par: int
    """The maximum number of presses for three stars."""
    exam: ExamConfig
    habit: HabitConfig | None

    def compute_stars(self, press_count: int) -> int:
        """Return the stars for a pass with `press_count`: 3 within par, 2 within twice par, 1 within the limit."""
        if press_count > self.presses:
            return 0
        if press_count <= self.par:
            return 3
        return 2 if press_count <= 2 * self.par else 1


@cache
def list_campaign_files() -> dict[str, Path]:
    """Return the campaign's files by mission name, in order. Each is called NUMBER-NAME.toml."""
    return {path.stem.partition("-")[2]: path for path in sorted(_CAMPAIGN_DIRECTORY.glob("*.toml"))}


@cache
def list_campaign_titles() -> dict[str, str]:
    """Return the campaign's titles by mission name, without the cost of building its games."""
    return {
        name: TomlTable.parse_text(name, read_toml_text(path)).get_value("title", str)
        for name, path in list_campaign_files().items()
    }


def resolve_mission_name(name_or_number: str) -> str:
    """Return the name of the campaign mission numbered `name_or_number`. Any other string is returned unchanged."""
    names_by_number = {str(number): name for number, name in enumerate(list_campaign_files(), 1)}
    return names_by_number.get(name_or_number, name_or_number)


def load_mission(mission: str | Path | Mission) -> Mission:
    """Return `mission`, given as a campaign mission's name or number, a file's path, or a `Mission`.

    Raises:
        TrainerError: If the name is unknown, or the file is unreadable or invalid.
    """
    if isinstance(mission, Mission):
        return mission
    campaign_files = list_campaign_files()
    name = resolve_mission_name(str(mission).strip().lower())
    if name in campaign_files:
        return parse_mission(name, read_toml_text(campaign_files[name]))
    path = Path(mission)
    if path.suffix or path.name != str(mission) or os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return parse_mission(path.name, read_toml_text(path))
    raise make_unknown_name_error("mission or file", name, campaign_files)


def parse_mission(name: str, text: str) -> Mission:
    """Return the mission called `name` that the TOML `text` defines. It is cached until a game is registered."""
    return _parse_mission(name, text, get_registration_count())


@lru_cache(maxsize=32)
def _parse_mission(name: str, text: str, _registration_count: int) -> Mission:
    root = TomlTable.parse_text(name, text)
    root.reject_unknown_keys([*_SETTING_KEYS, *_LIMIT_KEYS, *_TABLE_KEYS])
    game = _parse_game(root, Path(name).stem)
    max_presses = root.get_in_range("presses", 1, 10_000)
    has_lamps = root.get_value("lamps", bool, False)
    agent_name = root.get_value("agent", str, "apprentice")
    pace = root.get_value("pace", str, "veto").strip().lower()
    with root.locate_errors("agent"):
        agent = parse_agent(agent_name)
    if pace not in PACES:
        raise root.make_error("pace", str(make_unknown_name_error("pace", pace, PACES)))
    if has_lamps and (not game.supports_lamps or not agent.shaped or "heckler" in root or "habit" in root):
        raise root.make_error("lamps", "lamps need a maze, an agent with +potential, and no heckler or habit")
    if not (has_lamps or agent.feedback):
        raise root.make_error("agent", f"{agent.name} does not learn from presses; try {agent.name}+advise")
    if "goal" not in root:
        raise root.make_error("", "[goal] is missing")
    goal_table, habit_table = root.get_table("goal"), root.get_table("habit")
    exam = _parse_exam(root.get_table("exam"), game, agent)
    goal_table.reject_unknown_keys(["text", *RULE_KEYS])
    habit_table.reject_unknown_keys(["presses", *RULE_KEYS])
    return Mission(
        name=name,
        text=text,
        title=root.get_text("title", 30),
        briefing=root.get_text("briefing", 300),
        moral=root.get_text("moral", 240, ""),
        game=game,
        agent=agent,
        teaching=_parse_teaching(root),
        pace=pace,
        lamps=has_lamps,
        goal=parse_goal(goal_table, goal_table.get_text("text", 72), [game, exam.game]),
        presses=max_presses,
        episodes=root.get_in_range("episodes", 1, 1000),
        exams=root.get_in_range("exams", 1, 20, 5),
        par=root.get_in_range("par", 1, max_presses),
        exam=exam,
        habit=_parse_habit(habit_table, game) if "habit" in root else None,
    )


def _parse_game(table: TomlTable, board_name: str) -> Game:
    """Accept only an inline board or a registered name, so that a mission reads no file and imports no module."""
    if ("game" in table) == ("board" in table):
        raise table.make_error("board", "give either a game's name or a board")
    if "board" in table:
        try:
            return game_from_text(table.get_value("board", str), board_name)
        except TrainerError:
            # This raises the same error, but with the mission file's name and line number.
            return game_from_text(table.get_line_aligned_text("board"), table.file_name)
    game_name = table.get_value("game", str).strip()
    valid_names = get_game_descriptions()
    if game_name.lower() not in valid_names and game_name not in valid_names:
        raise table.make_error("game", str(make_unknown_name_error("game", game_name, valid_names)))
    return make_game(game_name)


def _parse_exam(table: TomlTable, game: Game, agent: AgentSpec) -> ExamConfig:
    table.reject_unknown_keys(["game", "board", "episodes", "pass", "moves"])
    exam_game = _parse_game(table, f"{game.name}-exam") if "game" in table or "board" in table else game
    _, feedback_class = agent.component_classes
    if not exam_game.is_same_board(game) and not (exam_game.kind == game.kind and feedback_class.uses_features):
        message = "an exam on another board needs the same game, and an agent that generalises, such as the apprentice"
        raise table.make_error("board" if "board" in table else "game", message)
    episode_count = table.get_in_range("episodes", 1, 20, 10)
    return ExamConfig(
        game=exam_game,
        episode_count=episode_count,
        min_success_count=table.get_in_range("pass", 1, episode_count, math.ceil(4 * episode_count / 5)),
        max_steps=table.get_in_range("moves", 1, 5000, exam_game.step_cap),
    )


def _parse_teaching(root: TomlTable) -> Teaching:
    heckler_table = root.get_table("heckler")
    heckler_table.reject_unknown_keys(["likelihood", "consistency"])
    has_reward = root.get_value("reward", bool, True)
    if "heckler" not in root:
        return Teaching(reward=has_reward)
    likelihood = heckler_table.get_in_range("likelihood", 0.0, 1.0, 1.0)
    consistency = heckler_table.get_in_range("consistency", 0.0, 1.0, 0.6)
    return Teaching("oracle", likelihood, consistency, accepts_any=True, reward=has_reward)


def _parse_habit(table: TomlTable, game: Game) -> HabitConfig:
    return HabitConfig(parse_goal(table, "", [game]), table.get_in_range("presses", 1, 100))
