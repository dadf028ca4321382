"""Displays a game that renders itself as ANSI text, such as a Gymnasium environment in "ansi" render mode."""

from collections.abc import Sequence
from functools import lru_cache

from rich.ansi import AnsiDecoder
from rich.style import Style
from textual.geometry import Size
from textual.strip import Strip

from tui_trainer.terminal.styling import Span, TerminalCapabilities, measure_width
from tui_trainer.widgets.panel import build_strip

_ROLE_BY_ANSI_INDEX = {1: "red", 2: "frog", 3: "yellow", 4: "scared", 5: "pink", 6: "cyan"}


def measure_ansi_text(lines: tuple[str, ...]) -> tuple[int, int]:
    """Return the width and the height of `lines` in terminal cells."""
    return max(map(measure_width, _decode_lines(lines))), len(lines)


def draw_ansi_text(lines: tuple[str, ...], size: Size, capabilities: TerminalCapabilities) -> Sequence[Strip]:
    """Return `lines` styled for `capabilities` and centred in `size`, or cropped at the right and bottom."""
    width, height = measure_ansi_text(lines)
    left_margin = " " * ((size.width - width) // 2), ""
    top_margin = [Strip.blank(size.width, capabilities.resolve_style(""))] * ((size.height - height) // 2)
    visible_lines = _decode_lines(lines)[: size.height]
    return top_margin + [build_strip((left_margin, *line), size.width, capabilities) for line in visible_lines]


@lru_cache(maxsize=16)
def _decode_lines(lines: tuple[str, ...]) -> list[list[Span]]:
    """Return a span for each character of each of `lines`, with the escape sequences converted to styles."""
    decoder = AnsiDecoder()
    decoded_lines = []
    for line in lines:
        text = decoder.decode_line(line.expandtabs())
        style_specs = [""] * len(text)
        for start, end, style in text.spans:
            style_specs[start:end] = [_convert_style(style)] * (end - start)
        decoded_lines.append(list(zip(text.plain, style_specs, strict=True)))
    return decoded_lines


def _convert_style(style: Style | str) -> str:
    """Return `style` in palette roles and attributes, since its colours may be invisible in a theme or NO_COLOR."""
    if isinstance(style, str) or not style:
        return ""
    colour = style.bgcolor or style.color
    role = _ROLE_BY_ANSI_INDEX.get((colour.number or 0) % 8, "accent") if colour else ""
    return f"bold {role} reverse" if style.bgcolor or style.reverse else f"bold {role}"
