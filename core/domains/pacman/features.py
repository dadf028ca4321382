"""The features of a Pac-Man action. They describe its local effects, and none encodes its value."""

from core.domains.pacman.board import (
    PELLET_COUNT,
    PLAYER,
    POSES_PER_CELL,
    SCARED_TIMER,
    THREAT_TIMER_THRESHOLD,
    Board,
    get_ghost_offset,
    get_ghost_pose,
    has_capsule,
    has_pellet,
)
from core.grid.search import (
    CLOSED_AT,
    DEPTH,
    FIRST_ACTIONS,
    QUEUE,
    WORKSPACE_ROWS,
    add_source,
    clear_search,
    expand_layer,
)
from core.jit import Floats, State, has, kernel

FEATURES = (
    "stepping next to a ghost",
    "getting cornered",
    "heading for the nearest food",
    "eating a pellet",
    "eating a capsule",
    "chasing a scared ghost",
)
_NEXT_TO_GHOST, CORNERED, _TOWARD_FOOD, EATS_PELLET, _EATS_CAPSULE, CHASES_GHOST = range(6)

_THREAT_HORIZON = 4
"""The depth of the search over ghost poses. It covers every possible turn, so a deeper one corners most actions."""
_PREY_HORIZON = 8

SCRATCH_ROWS = 2 * WORKSPACE_ROWS
"""`Board.scratch` is two search workspaces: the first over cells, the second over ghost poses."""


@kernel
def write_action_features(board: Board, state: State, features: Floats) -> None:
    """Fill in the row of `features`, of shape (4, len(FEATURES)), for each action that is legal in `state`."""
    player_cell = int(state[PLAYER])
    chase_actions = _find_chase_actions(board, state)
    threat_pose_count = _mark_threats(board, state)
    food_actions = find_pellets(board, state, 1)[0]
    for action in range(4):
        if not has(board.exits[player_cell], action):
            continue
        cell = board.neighbours[player_cell, action]
        eats_pellet, eats_capsule = has_pellet(board, state, cell), has_capsule(board, state, cell)
        if not (eats_capsule or (eats_pellet and state[PELLET_COUNT] == 1)):
            is_next_to_ghost = _get_ghost_arrival_time(board, cell) <= 1
            features[action, _NEXT_TO_GHOST] = is_next_to_ghost
            features[action, CORNERED] = is_next_to_ghost or (
                threat_pose_count > 0 and not _has_escape_path(board, state, cell)
            )
        features[action, _TOWARD_FOOD] = has(food_actions, action)
        features[action, EATS_PELLET] = eats_pellet
        features[action, _EATS_CAPSULE] = eats_capsule
        features[action, CHASES_GHOST] = has(chase_actions, action)
    ghost_workspace = board.scratch[WORKSPACE_ROWS:]
    for index in range(threat_pose_count):
        board.scratch[CLOSED_AT, ghost_workspace[QUEUE, index] // POSES_PER_CELL] = 0
    clear_search(ghost_workspace, threat_pose_count)


@kernel
def find_pellets(board: Board, state: State, target_count: int) -> tuple[int, int]:
    """Search from Pac-Man's cell in `state` for the `target_count` nearest pellets.

    While threats are marked, the paths avoid the cells that a ghost could reach first.

    Returns:
        The bit mask of the first actions of the shortest paths to those pellets, and the distance to the farthest.
    """
    workspace = board.scratch
    head, tail = 0, add_source(workspace, 0, int(state[PLAYER]), 1)
    pellet_count = first_actions = max_distance = 0
    while head < tail:
        for index in range(head, tail):
            cell = workspace[QUEUE, index]
            if has_pellet(board, state, cell):
                pellet_count += 1
                max_distance = workspace[DEPTH, cell] - 1
                first_actions |= workspace[FIRST_ACTIONS, cell]
        if pellet_count >= target_count:
            break
        head, tail = expand_layer(workspace, board.neighbours, head, tail)
    clear_search(workspace, tail)
    return int(first_actions), int(max_distance)


@kernel
def _find_chase_actions(board: Board, state: State) -> int:
    """Return the first actions of the shortest paths to a nearby ghost that will still be scared on arrival."""
    max_scared_timer = 0
    for ghost in range(len(board.ghost_start_cells)):
        max_scared_timer = max(max_scared_timer, state[get_ghost_offset(ghost) + SCARED_TIMER])
    workspace = board.scratch
    head, tail = 0, add_source(workspace, 0, int(state[PLAYER]), 1)
    first_actions = 0
    for depth in range(2, min(_PREY_HORIZON, max_scared_timer) + 1):
        head, tail = expand_layer(workspace, board.neighbours, head, tail)
        for index in range(head, tail):
            cell = workspace[QUEUE, index]
            for ghost in range(len(board.ghost_start_cells)):
                offset = get_ghost_offset(ghost)
                is_prey = state[offset] == cell and state[offset + SCARED_TIMER] > 2 * depth
                if is_prey and not first_actions:
                    first_actions = workspace[FIRST_ACTIONS, cell]
        if first_actions or head == tail:
            break
    clear_search(workspace, tail)
    return int(first_actions)


@kernel
def _mark_threats(board: Board, state: State) -> int:
    """Close each cell at the minimum depth at which a dangerous ghost can reach it. Return the visited pose count."""
    workspace = board.scratch[WORKSPACE_ROWS:]
    head, tail = 0, 0
    for ghost in range(len(board.ghost_start_cells)):
        if state[get_ghost_offset(ghost) + SCARED_TIMER] <= THREAT_TIMER_THRESHOLD:
            tail = add_source(workspace, tail, get_ghost_pose(state, get_ghost_offset(ghost)), 1)
    for _ in range(_THREAT_HORIZON):
        if head < tail:
            head, tail = expand_layer(workspace, board.ghost_successors, head, tail)
    for index in range(tail - 1, -1, -1):  # Deepest first, so that the earliest arrival is written last.
        pose = workspace[QUEUE, index]
        board.scratch[CLOSED_AT, pose // POSES_PER_CELL] = workspace[DEPTH, pose]
    return tail


@kernel
def _get_ghost_arrival_time(board: Board, cell: int) -> int:
    closing_depth = int(board.scratch[CLOSED_AT, cell])
    return closing_depth - 1 if closing_depth else _THREAT_HORIZON + 1


@kernel
def _has_escape_path(board: Board, state: State, start_cell: int) -> bool:
    """Return whether a path from `start_cell` stays ahead of every ghost until the horizon, a capsule or the win."""
    workspace = board.scratch
    head, tail = 0, add_source(workspace, 0, start_cell, 2)  # Reaching `start_cell` takes one step from depth 1.
    is_safe = False
    while head < tail and not is_safe:
        for index in range(head, tail):
            cell = workspace[QUEUE, index]
            is_last_pellet = state[PELLET_COUNT] == 1 and has_pellet(board, state, cell)
            if workspace[DEPTH, cell] > _THREAT_HORIZON or is_last_pellet or has_capsule(board, state, cell):
                is_safe = True
        if not is_safe:
            head, tail = expand_layer(workspace, board.neighbours, head, tail)
    clear_search(workspace, tail)
    return is_safe
