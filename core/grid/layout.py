"""Layout text as numbered lines, so that an error is reported with its line and column."""

from collections.abc import Iterator
from typing import NamedTuple

from core.grid.geometry import Cell
from core.utils.errors import TrainerError

MAX_SIDE = 150
MAX_BYTES = 500_000


class Line(NamedTuple):
    """A non-blank line of a layout file."""

    number: int
    """Counted from 1, including blank lines."""
    indent: int
    """The number of leading characters that were removed from `text`."""
    text: str


class Layout:
    """The `text` of the layout `name`, split into `options` (the lines that contain "=") and the board's `rows`.

    Blank lines, trailing spaces, shared indentation and letter case are ignored.
    """

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        lines = [(number, line.rstrip()) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
        self.options = [Line(number, 0, line.strip().lower()) for number, line in lines if "=" in line]
        board_lines = [(number, line) for number, line in lines if "=" not in line]
        if not board_lines:
            raise TrainerError(f"{name}: there is no board in this layout")
        indent = min(len(line) - len(line.lstrip()) for _, line in board_lines)
        self.lines = [Line(number, indent, line[indent:]) for number, line in board_lines]
        self.rows = [line.text.upper() if line.text.isascii() else line.text for line in self.lines]
        self.height = len(self.rows)
        self.width = max(map(len, self.rows))

    @property
    def text(self) -> str:
        """The canonical text: the options in lower case, then the rows in upper case."""
        return "\n".join([*(line.text for line in self.options), *self.rows])

    def make_cell_error(self, row: int, column: int, message: str) -> TrainerError:
        """Return an error that prefixes `message` with the file position of `rows[row][column]`."""
        return self.make_line_error(self.lines[row], column, message)

    def make_line_error(self, line: Line, column: int, message: str) -> TrainerError:
        """Return an error that prefixes `message` with the file position of `line.text[column]`."""
        return TrainerError(f"{self.name}: line {line.number}, column {line.indent + column + 1}: {message}")

    def validate_characters(
        self,
        kind: str,
        alphabet: str,
        max_line_length: int = MAX_SIDE,
        allows_options: bool = False,
        max_row_count: int | None = None,
    ) -> None:
        """Raise TrainerError at the first character that is invalid or beyond the size limit.

        Args:
            kind: The name of the layout format, for messages.
            alphabet: The characters that a row may contain.
            max_line_length: The limit on the characters in a row.
            allows_options: Whether the format has "name = value" lines.
            max_row_count: The limit on the number of rows. The default is `max_line_length`.
        """
        if self.options and not allows_options:
            line = self.options[0]
            raise self.make_line_error(line, line.text.index("="), f"a {kind} layout takes no settings")
        size_message = f"the board is larger than the limit of {MAX_SIDE}x{MAX_SIDE} cells"
        for row, text in enumerate(self.rows):
            if len(text) > max_line_length:
                raise self.make_cell_error(row, max_line_length, size_message)
            if row >= (max_row_count or max_line_length):
                raise self.make_cell_error(row, 0, size_message)
            for column, character in enumerate(text):
                if character not in alphabet:
                    allowed = " ".join(alphabet.replace(" ", ""))
                    raise self.make_cell_error(row, column, f"{character!r} is not in a {kind} layout; use {allowed}")

    def validate_row_width(self, row: int, stride: int = 1) -> None:
        """Raise TrainerError unless `row` is as wide as the first row, where a cell takes `stride` characters."""
        width, expected_width = len(self.rows[row][::stride]), len(self.rows[0][::stride])
        if width != expected_width:
            message = f"this row is {width} wide, the first {expected_width}"
            raise self.make_cell_error(row, stride * min(width, expected_width), message)

    def find_cells(self, characters: str) -> Iterator[Cell]:
        """Yield the position of every occurrence of any of `characters`, in row-major order."""
        for row, text in enumerate(self.rows):
            yield from ((row, column) for column, character in enumerate(text) if character in characters)

    def find_required_cells(self, character: str, description: str) -> list[Cell]:
        """Return the positions of `character`. If there are none, raise a TrainerError that gives its `description`."""
        if cells := list(self.find_cells(character)):
            return cells
        raise self.make_cell_error(0, 0, f"the board that begins here has no {character} ({description})")

    def find_unique_cell(self, character: str, description: str) -> Cell:
        """Return the position of `character`. Unless it occurs once, raise a TrainerError with its `description`."""
        cells = self.find_required_cells(character, description)
        if len(cells) > 1:
            raise self.make_cell_error(*cells[1], f"a second {character} ({description}); there must be only one")
        return cells[0]
