"""The options that several commands share, and their parsing.

An `Annotated` alias must be a plain assignment, since Typer does not look inside a `type` statement.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

from core.utils.errors import TrainerError
lazy from core.agents.registry import list_suggested_agents
lazy from core.agents.spec import AgentSpec, parse_agent, split_setting
lazy from core.domains.game import Game as AnyGame
lazy from core.domains.registry import get_builtin_boards
lazy from core.storage.directory import Saves
lazy from core.storage.export import recording_of
lazy from core.teachers.base import Teaching
lazy from core.teachers.replay import Recording
lazy from core.utils.plugins import load_plugin
lazy from tui_trainer.terminal.palette import DEFAULT_THEME
lazy from tui_trainer.terminal.styling import TerminalCapabilities

REPLAY_PREFIX = "replay:"
SIMULATED_HELP = "oracle or another simulated teacher from `list`, as NAME[:SETTING=VALUE,...]"


def format_examples(*commands: str) -> str:
    """Return a help epilog that lists `commands`. Its leading backspace stops Click from rewrapping it."""
    return "\b\nExamples:\n" + "\n".join(f"  tui-trainer {command}".rstrip() for command in commands)


def _complete_games() -> list[str]:
    return list(get_builtin_boards())


def _complete_agents() -> list[str]:
    return list_suggested_agents()


def _complete_saves() -> list[str]:
    return Saves().names()


_GAME_HELP = "pacman, frogger, maze-4x6 or another name from `list`; gym:ID; or a layout file."
_AGENT_HELP = "Such as apprentice, bql+advise or rmax+potential+advise; see `list`."

Game = Annotated[str, typer.Argument(metavar="GAME", help=_GAME_HELP, autocompletion=_complete_games)]
OtherGame = Annotated[
    str | None, typer.Option("--game", help="Move the agent to this board.", autocompletion=_complete_games)
]
Agent = Annotated[
    str | None, typer.Option(help=f"{_AGENT_HELP}  [default: apprentice]", autocompletion=_complete_agents)
]
Agents = Annotated[
    list[str] | None,
    typer.Option("--agent", metavar="AGENT", help=f"{_AGENT_HELP} Repeat it.", autocompletion=_complete_agents),
]
SaveName = Annotated[str, typer.Argument(metavar="NAME", autocompletion=_complete_saves)]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="An agent's setting, such as r_h=500.")
]
Likelihood = Annotated[float | None, typer.Option(help="L: how often a simulated teacher speaks.  [default: 1]")]
Consistency = Annotated[float | None, typer.Option(help="C: how often a simulated teacher is right.  [default: 0.9]")]
NoReward = Annotated[bool, typer.Option("--no-reward", help="Learn from the teacher alone.")]
AcceptAny = Annotated[bool, typer.Option("--accept-any", help="The oracle approves every optimal move, not just one.")]
Jobs = Annotated[int | None, typer.Option(help="Worker threads.  [default: one a core]")]
Seed = Annotated[int | None, typer.Option(help="[default: a random one, kept in the save]")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
OutputDirectory = Annotated[
    Path | None, typer.Option("--out", help="A folder for CSV files, the settings and figures.")
]
SavesDirectory = Annotated[
    Path | None, typer.Option("--saves", help="The saves folder.  [default: $TUI_TRAINER_SAVES, or ./saves]")
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="A Python file that adds games, agents or teachers."),
]
Ascii = Annotated[bool, typer.Option("--ascii", help="Draw with ASCII alone.")]
Theme = Annotated[
    str | None,
    typer.Option(
        envvar="TUI_TRAINER_THEME", help="terminal, dark, light, high-contrast or colour-blind.", show_envvar=False
    ),
]
Kiosk = Annotated[bool, typer.Option("--kiosk", help="For SSH guests: a fixed game and agent, and saves of their own.")]


@dataclass
class GlobalOptions:
    """The options that are accepted both before and after a command's name."""

    saves_directory: Path | None = None
    plugins: list[Path] = field(default_factory=list)
    ascii_only: bool = False
    is_kiosk: bool = False
    theme: str | None = None

    def detect_capabilities(self) -> TerminalCapabilities:
        """Return the terminal's capabilities with these options. Raises `TrainerError` for an unknown theme."""
        theme = (self.theme or DEFAULT_THEME).lower().replace("color", "colour")
        return TerminalCapabilities.from_environment(self.ascii_only, theme)


def apply_options(
    context: typer.Context,
    saves_directory: Path | None = None,
    plugins: list[Path] | None = None,
    ascii_only: bool = False,
    is_kiosk: bool = False,
    theme: str | None = None,
) -> GlobalOptions:
    """Merge a command's options over those in `context`, which preceded its name. Load the plug-ins, and return all."""
    global_options: GlobalOptions = context.obj
    merged = GlobalOptions(
        saves_directory or global_options.saves_directory,
        [*global_options.plugins, *(plugins or [])],
        ascii_only or global_options.ascii_only,
        is_kiosk or global_options.is_kiosk,
        theme or global_options.theme,
    )
    for path in merged.plugins:
        load_plugin(path)
    return merged


def open_saves(context: typer.Context, saves_directory: Path | None, plugins: list[Path] | None = None) -> Saves:
    """Call `apply_options` with these arguments, and return the saves in the resulting directory."""
    return Saves(apply_options(context, saves_directory, plugins).saves_directory)


def parse_agents(names: list[str], settings: list[str] | None) -> list[AgentSpec]:
    """Return the agents with `names`. Each NAME=VALUE in `settings` applies to all that have it; at least one must."""
    specs = [parse_agent(name) for name in names]
    for name, value in map(split_setting, settings or []):
        # If none has the setting, `with_setting` raises the error.
        targets = [spec for spec in specs if name in spec.setting_fields] or specs
        specs = [spec.with_setting(name, value) if spec in targets else spec for spec in specs]
    return specs


def drop_unset(**options: object) -> dict[str, Any]:
    """Return the `options` whose values are not None."""
    return {name: value for name, value in options.items() if value is not None}


def resolve_batch_teacher(teacher: str, game: AnyGame, saves: Saves) -> tuple[str, Recording | None]:
    """Return the canonical `teacher` for a non-interactive command, and a recording if it is replay:NAME.

    The recording has the labels of the save NAME in `saves`, which must have been taught on `game`.
    """
    if teacher.startswith(REPLAY_PREFIX):
        name = teacher.removeprefix(REPLAY_PREFIX)
        return "none", recording_of(saves.load(name), game)._replace(source=name)
    if (teacher := Teaching(teacher).teacher) == "you":
        raise TrainerError("--teacher must be a simulated one, none or replay:NAME; to teach it yourself, use play")
    return teacher, None
