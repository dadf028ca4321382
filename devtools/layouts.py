"""Generates layouts of any size."""


def make_ghost_room_layout(width, height):
    """Return a Pac-Man layout of `width` by `height` cells, with two ghosts and no inner walls.

    The state count is cubic in the cell count, and most states are reachable from most others.
    """
    cells = [[" "] * width for _ in range(height)]
    cells[0][0] = "P"
    cells[0][-1] = cells[-1][0] = "."
    cells[1][2] = cells[-1][-1] = "G"
    border = "%" * (width + 2)
    return "\n".join([border, *(f"%{''.join(row)}%" for row in cells), border])


def make_open_maze_layout(side):
    """Return a maze layout of `side` by `side` cells with no inner walls, and start and goal in opposite corners."""
    cells = [["."] * side for _ in range(side)]
    cells[-1][0] = "S"
    cells[0][-1] = "G"
    border = "+" + "-+" * side
    row_separator = "\n+" + " +" * side + "\n"
    return f"{border}\n" + row_separator.join(f"|{' '.join(row)}|" for row in cells) + f"\n{border}"
