"""Builds and formats key bindings, and defines those that several screens share.

A binding's `action` is a Textual action: the name of an `action_*` method. An "extra action" is a game's action that
has no arrow key.
"""

from collections.abc import Iterator, Sequence

from textual.binding import Binding
from textual.keys import key_to_character

from core.grid.geometry import DIRECTIONS
from core.interactive.restrictions import Refusal
from core.utils.errors import TrainerError

UNBOUND_KEY_MESSAGE = "that key does nothing here; ? lists the keys"
_KEY_DISPLAY_NAMES = {
    "plus": "+",
    "minus": "-",
    "slash": "/",
    "backslash": "\\",
    "shift+tab": "",
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
}
_EXTRA_ACTION_KEYS = "full_stop comma slash semicolon apostrophe backslash grave_accent equals_sign 0".split()  # noqa: SIM905


def make_binding(keys: str, action: str, tooltip: str, footer_label: str = "") -> Binding:
    """Return a priority binding that carries its help text.

    Args:
        keys: Textual's key names, separated by spaces. A letter is bound in both cases. The footer shows the first.
        action: The Textual action to run.
        tooltip: The text for the help screen and the command palette; "" omits the binding from both.
        footer_label: The text for the footer; "" omits the binding from it.
    """
    key_names = keys.split()
    key_names += [name.upper() for name in key_names if len(name) == 1 and name.isalpha()]
    return Binding(
        ",".join(key_names),
        action,
        footer_label,
        show=bool(footer_label),
        key_display=_format_key(key_names[0]),
        priority=True,
        tooltip=tooltip,
    )


def _format_key(key_name: str) -> str:
    character = key_to_character(key_name) or ""
    return _KEY_DISPLAY_NAMES.get(key_name, character if character.isprintable() and character.strip() else key_name)


def format_keys(binding: Binding) -> str:
    """Return the keys of `binding` as the help screen lists them: space-separated, without upper-case variants."""
    return " ".join(_format_key(name) for name in binding.key.split(",") if not name.isupper()).strip()


def get_binding_action(binding: Binding) -> str:
    """Return the Textual action of `binding` without its arguments."""
    return binding.action.partition("(")[0]


def iter_extra_actions(action_names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield `(formatted key, action name)` for each extra action in `action_names`, as far as there are keys."""
    extra_action_names = (name for name in action_names if name not in DIRECTIONS)
    return zip(map(_format_key, _EXTRA_ACTION_KEYS), extra_action_names, strict=False)


def get_extra_action_name(action_names: Sequence[str], index: int) -> str:
    """Return the name in `action_names` for `EXTRA_ACTION_BINDINGS[index]`. Raise `TrainerError` if there is none."""
    extra_action_names = [name for _, name in iter_extra_actions(action_names)]
    if index >= len(extra_action_names):
        raise TrainerError(UNBOUND_KEY_MESSAGE)
    return extra_action_names[index]


BACK_BINDING = make_binding("escape", "go_back", "go back", "back")
HELP_AND_QUIT_BINDINGS = [
    make_binding("question_mark", "open_help", "help: all the keys", "help"),
    make_binding("q", "app.quit", "save and quit", "quit"),
]
LABEL_BINDINGS = [
    make_binding("y k plus", "submit_label(True)", "that move is right", "right"),
    make_binding("n j minus", "submit_label(False)", "that move is wrong", "wrong"),
]
SPEED_BINDINGS = [
    make_binding("right_square_bracket", "change_speed(1)", "play faster"),
    make_binding("left_square_bracket", "change_speed(-1)", "play slower"),
]
EXTRA_ACTION_BINDINGS = [
    make_binding(key_name, f"submit_extra_action({index})", "") for index, key_name in enumerate(_EXTRA_ACTION_KEYS)
]

REFUSAL_MESSAGES = {
    Refusal.TURBO_IS_RUNNING: "turbo is too fast for that; t stops it",
    Refusal.TURBO_IS_FORBIDDEN: "a mission has no turbo; p plays on by itself",
    Refusal.ORACLE_IS_NOT_READY: "the oracle is still working the game out; o takes over again",
    Refusal.NO_HYPOTHESIS: "it has no guess for you to answer; y and n will give it one",
    Refusal.NO_PRESS_LEFT: "no press is left; Enter sits the exam, and u takes one back",
    Refusal.NO_EPISODE_LEFT: "that was the last episode; Enter sits the exam",
    Refusal.NO_EXAM_LEFT: "no exam is left; Esc, and start the mission again",
    Refusal.NO_PRESS_SINCE_EXAM: "teach it something with y or n before the next exam",
    Refusal.LABEL_IS_RETRACTED: "first judge this move again, or press space",
    Refusal.STATE_WAS_NOT_SEEN: "it had moved on before that key came; now show it a move",
}
"""The on-screen message for each of the engine's refusals. Unlike the engine's messages, these name keys."""
