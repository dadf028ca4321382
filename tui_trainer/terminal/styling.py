"""Adapts styled text to a terminal's character set, colour depth and theme. Text is never parsed as markup."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style

from core.utils.errors import make_unknown_name_error
from core.utils.text import escape_unprintable
from tui_trainer.terminal.capabilities import detect_color_system, is_locale_unicode
from tui_trainer.terminal.palette import DEFAULT_THEME, THEMES

Span = tuple[str, str]
"""Text and its style specification: a Rich style whose colours are palette roles, such as "bold yellow on night"."""
CLICK_PREFIX = " @"
"""A style specification may end with this prefix and a Textual action, which a click on the text runs."""

# Each replacement is one cell wide, so the layout does not change. Any other non-ASCII character becomes "?".
_ASCII_REPLACEMENTS = str.maketrans(
    "─│┤├┴┼└┬┌┐┘╭╮╰╯★☆·•●…█▓▒░▀▄▌▏▎▍▋▊▉▁▂▃▅▆▇↑↓←→▲▼◄►✓✗×∝±–↺■□◆○Ĉπθλαεβκ⠀ĤΦ“”",
    '-|+++++++++++++*..*o~#+:."_=|||===__--==^v<>^v<>+xx~+-@#o*oCptlaebk HP""',
)
_TRANSLITERATIONS = (("π_", "pi_"), ("π", "pi"), ("Ĉ", "C^"), ("Ĥ", "H^"), (" → ", " -> "), ("±", "+-"), ("Φ", "Phi"))


class TerminalCapabilities(NamedTuple):
    """The character set and colour depth of a terminal, and the selected theme."""

    is_ascii: bool = False
    """Whether output is limited to ASCII."""
    color_system: ColorSystem | None = ColorSystem.EIGHT_BIT
    """None if output has no colour, as under NO_COLOR."""
    theme: str = DEFAULT_THEME
    """A key of `THEMES`."""

    @classmethod
    def from_environment(cls, force_ascii: bool = False, theme: str = DEFAULT_THEME) -> TerminalCapabilities:
        """Detect the capabilities from the environment. `force_ascii` overrides a UTF-8 locale.

        Raises:
            TrainerError: If `theme` is not a key of `THEMES`.
        """
        if theme not in THEMES:
            raise make_unknown_name_error("theme", theme, THEMES)
        return cls(force_ascii or not is_locale_unicode(), detect_color_system(), theme)

    @property
    def has_pixels(self) -> bool:
        """Whether half blocks can be used as coloured pixels."""
        return not self.is_ascii and self.color_system is not None

    def transliterate_symbols(self, text: str) -> str:
        """Return `text` with symbols such as π spelled out if output is ASCII. The result may be wider."""
        if self.is_ascii:
            for symbol, replacement in _TRANSLITERATIONS:
                text = text.replace(symbol, replacement)
        return text

    def make_encodable(self, text: str) -> str:
        """Return `text` with each non-ASCII character replaced by one ASCII character, if output is ASCII."""
        return text.translate(_ASCII_REPLACEMENTS).encode("ascii", "replace").decode() if self.is_ascii else text

    def resolve_style(self, style_spec: str) -> Style:
        """Return the Rich style for `style_spec`, which is described under `Span`."""
        return _parse_style(self.color_system, self.theme, style_spec)

    def build_segments(self, spans: Iterable[Span]) -> list[Segment]:
        """Return a Rich segment for each of `spans`, with unprintable characters escaped."""
        return [
            Segment(escape_unprintable(text), _parse_style(self.color_system, self.theme, style_spec))
            for text, style_spec in spans
        ]


def measure_width(spans: Iterable[Span]) -> int:
    """Return the number of terminal cells that `spans` occupy."""
    return sum(cell_len(escape_unprintable(text)) for text, _ in spans)


@cache
def _parse_style(color_system: ColorSystem | None, theme: str, style_spec: str) -> Style:
    def resolve_role(word: str) -> str:
        if (colour := THEMES[theme].get(word)) is None:
            return word
        if color_system in (ColorSystem.EIGHT_BIT, ColorSystem.TRUECOLOR):
            return colour.extended
        return "default" if color_system is None or colour.ansi_index is None else f"color({colour.ansi_index})"

    definition, _, action = style_spec.partition(CLICK_PREFIX)
    style = Style.parse(" ".join(map(resolve_role, ["ink", "on", "ground", *definition.split()])))
    return style + Style.from_meta({"@click": action}) if action else style
