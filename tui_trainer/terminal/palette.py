"""The colours of each theme, keyed by role name."""

from typing import NamedTuple


class Colour(NamedTuple):
    """One role's colour at each colour depth."""

    extended: str
    """A Rich colour, for terminals with at least 256 colours. An indexed one encodes in fewer bytes than an RGB one."""
    ansi_index: int | None
    """The index in the 16-colour palette, or None for the terminal's default colour."""


_TEXT_ROLES = "reward", "feedback", "product", "good", "bad", "accent", "teal", "quiet"
# Each of these gives a `Colour.ansi_index` for each of `_TEXT_ROLES`.
_MID_TONE_INDICES = 12, 5, 2, 2, 1, 3, 6, None
_BRIGHT_INDICES = 12, 13, 10, 10, 9, 11, 14, 7
_DARK_INDICES = 4, 5, 2, 2, 1, 3, 6, 8
_COLOUR_BLIND_INDICES = 12, 5, 3, 12, 1, 3, 6, None


def _index_colours(**indices: tuple[int, int]) -> dict[str, Colour]:
    """Return a colour for each role in `indices`, from its index in the 256-colour and the 16-colour palette."""
    return {role: Colour(f"color({index})", ansi_index) for role, (index, ansi_index) in indices.items()}


def _build_text_colours(hex_codes: str, ansi_indices: tuple[int | None, ...]) -> dict[str, Colour]:
    """Return a colour for each of `_TEXT_ROLES`, from the space-separated `hex_codes` and `ansi_indices`."""
    return dict(zip(_TEXT_ROLES, map(Colour, hex_codes.split(), ansi_indices, strict=True), strict=True))


# The board draws its own background, so all themes share these colours unless they override them.
_BOARD_COLOURS = _index_colours(
    night=(16, 0),
    wall=(19, 4),
    outline=(33, 12),
    fence=(111, 7),
    tile=(234, 0),
    yellow=(226, 11),
    white=(231, 15),
    cream=(223, 7),
    red=(196, 9),
    pink=(213, 13),
    cyan=(51, 14),
    orange=(208, 3),
    scared=(33, 12),
    pupil=(17, 0),
    frog=(82, 10),
    bank=(54, 5),
    road=(233, 0),
    paint=(242, 8),
    water=(19, 4),
    ripple=(39, 12),
    goal=(22, 2),
    pit=(88, 1),
    highlight=(30, 6),
    arrow=(84, 10),
)
_TERMINAL_DEFAULTS = {"ink": Colour("default", None), "ground": Colour("default", None)}

THEMES = {
    # Mid-tones, which are legible on both light and dark terminal backgrounds.
    "terminal": _BOARD_COLOURS | _TERMINAL_DEFAULTS
    | _build_text_colours("#1a8cff #d65cad #10ad62 #10ad62 #dc5a5a #d98a0b #0aabab #808080", _MID_TONE_INDICES),
    "dark": _BOARD_COLOURS | {"ink": Colour("#dcdfe4", 15), "ground": Colour("#121212", 0)}
    | _build_text_colours("#5aa9ff #f08ad0 #4cd08a #4cd08a #ff7b72 #f2b134 #4fd1d1 #8b929c", _BRIGHT_INDICES),
    "light": _BOARD_COLOURS | {"ink": Colour("#1f2328", 0), "ground": Colour("#ffffff", 15)}
    | _build_text_colours("#0a58ca #a4278c #11743b #11743b #c1272d #9a5b00 #00727a #69707a", _DARK_INDICES),
    "high-contrast": _BOARD_COLOURS | {"ink": Colour("#ffffff", 15), "ground": Colour("#000000", 0)}
    | _index_colours(wall=(27, 12), outline=(159, 14), paint=(250, 7), road=(16, 0), tile=(16, 0), scared=(159, 14))
    | _build_text_colours("#87d7ff #ffafff #5fff5f #5fff5f #ff8787 #ffff00 #00ffff #d0d0d0", _BRIGHT_INDICES),
    # The Okabe-Ito palette. No distinction relies on red against green.
    "colour-blind": _BOARD_COLOURS | _TERMINAL_DEFAULTS
    | _index_colours(frog=(231, 15), red=(202, 9), goal=(24, 6), bank=(240, 8), water=(18, 4), highlight=(53, 5))
    | _index_colours(arrow=(214, 11))
    | _build_text_colours("#2f9be0 #cc79a7 #e69f00 #2f9be0 #d55e00 #e69f00 #009e73 #808080", _COLOUR_BLIND_INDICES),
}  # fmt: skip
"""Maps a theme name to its colours by role. The roles "ink" and "ground" are the default foreground and background."""
DEFAULT_THEME = "terminal"
