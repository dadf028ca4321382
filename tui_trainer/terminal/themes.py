"""Exposes the palette to Textual's stock widgets, and to the stylesheet as variables such as $reward and $quiet."""

from rich.color import ColorType
from textual.theme import Theme

from tui_trainer.terminal.styling import TerminalCapabilities

_CSS_ROLES = ("reward", "feedback", "product", "good", "bad", "accent", "teal", "quiet", "ink", "ground")
_ANSI_COLOUR_NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")


def build_textual_theme(capabilities: TerminalCapabilities) -> Theme:
    """Return the Textual theme for the theme name and colour depth in `capabilities`."""
    role_colours = {role: _format_css_colour(capabilities, role) for role in _CSS_ROLES}
    foreground, background, accent = role_colours["ink"], role_colours["ground"], role_colours["accent"]
    is_dark = capabilities.theme != "light"
    variables = role_colours | {"ansi-background": background, "ansi-foreground": foreground}
    for cursor in ("block-cursor", "block-cursor-blurred", "input-cursor"):
        variables[f"{cursor}-foreground"] = "ansi_black" if is_dark else "ansi_bright_white"
        variables[f"{cursor}-background"] = accent
        variables[f"{cursor}-text-style"] = "bold" if capabilities.color_system else "bold underline"
    return Theme(
        name=capabilities.theme,
        primary=accent,
        accent=accent,
        error=role_colours["bad"],
        success=role_colours["good"],
        foreground=foreground,
        background=background,
        surface=background,
        panel=background,
        boost=background,
        dark=is_dark,
        ansi=background.startswith("ansi"),
        text_alpha=1.0,
        variables=variables,
    )


def _format_css_colour(capabilities: TerminalCapabilities, role: str) -> str:
    colour = capabilities.resolve_style(role).color
    assert colour
    if colour.type == ColorType.STANDARD and colour.number is not None:
        is_bright, hue = divmod(colour.number, len(_ANSI_COLOUR_NAMES))
        return f"ansi_{'bright_' if is_bright else ''}{_ANSI_COLOUR_NAMES[hue]}"
    return "ansi_default" if colour.is_default else colour.get_truecolor().hex
