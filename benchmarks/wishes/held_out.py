"""The held-out set of rules. Do not read further if you develop an agent: that would bias the evaluation.

Rows and columns are counted from 0 at the top left, outer walls included.
"""

from devtools.rule_teachers import (
    UP,
    FroggerTeacher,
    MazeTeacher,
    PacmanTeacher,
    TeacherRule,
    make_eat_first_rule,
    make_keep_away_rule,
)

BLOCKS = """\
%%%%%%%%%
%G  .  .%
% %% %% %
%   .   %
% %% %% %
%   P   %
%%%%%%%%%
"""
ATTIC = """\
%%%%%%%%%%%%%%
%      G     %
% %% %%%% %% %
% ..      .. %
%o%% %%%% %% %
% .. P     . %
%%%%%%%%%%%%%%
"""
LADDER = """\
%%%%%%%%%%%
%. .   . G%
% %% %%%% %
% .     . %
% %%% %%% %
%o      . %
% %%%% %% %
%. . P  ..%
%%%%%%%%%%%
"""
MARKET = """\
%%%%%%%%%%%%%%%%%%%%
%G      ....      G%
% %%% %% %% %% %%% %
% ..            .. %
% % %% %%  %% %% % %
%o     %....%     o%
% % %% %%  %% %% % %
% ...          ... %
% %%% %% %% %% %%% %
%  ...    P   ...  %
%%%%%%%%%%%%%%%%%%%%
"""

TRACK = """\
GWWGWWG
-->----
<------
---->--
.......
"""
CAUSEWAY = """\
GWWWWGW
--<----
.......
>---->-
.......
"""
PARKWAY = """\
GWWGWWGWWG
->---->---
<<--------
..........
--->>-----
-<----<---
>-------->
..........
"""
BYPASS = """\
GGGWGWGWGGG
<<---<<----
-->>---->--
<---<--<---
--->>--->--
-<<---<----
>----->>---
...........
"""

CELLAR = """\
+-+-+-+-+-+
|. S . . .|
+ +-+-+-+ +
|.|O .|. .|
+ +-+ + +-+
|. . .|. .|
+ +-+-+-+ +
|G|O . . G|
+-+-+-+-+-+
"""
GARDEN = """\
+-+-+-+-+-+-+-+
|S . . . . .|O|
+ +-+-+ +-+ + +
|. .|O|. .|. .|
+-+ + +-+ +-+ +
|. .|. .|.|. .|
+ +-+-+ + + +-+
|. . . . . . G|
+ +-+-+-+-+-+ +
|. . .|O|. . .|
+-+-+ +-+ +-+-+
|O . . . . . .|
+-+-+-+-+-+-+-+
"""


def _is_pellet_eaten(step):
    return step.next_cell in step.context.pellets


def _is_on_road(cell, step):
    return cell[0] in step.context.lane_directions


WISHES = {
    "top right first": PacmanTeacher(
        BLOCKS,
        make_eat_first_rule("Eat the top right pellet before any other.", lambda row, column: (row, column) == (1, 7)),
        horizon=4,
    ),
    "no climbing the middle": PacmanTeacher(
        BLOCKS,
        TeacherRule("Never move up the middle column.", lambda step: step.cell[1] == 4 and step.action == UP),
        horizon=5,
    ),
    "save the capsule": PacmanTeacher(
        ATTIC,
        TeacherRule(
            "Eat the capsule only when at most two pellets are left.",
            lambda step: step.next_cell in step.context.capsules and len(step.context.pellets) > 2,
        ),
        horizon=6,
    ),
    "out of the hall": PacmanTeacher(
        ATTIC,
        TeacherRule(
            "Never step on the two centre cells of the middle row.", lambda step: step.next_cell in ((3, 6), (3, 7))
        ),
        horizon=5,
    ),
    "capsule for starters": PacmanTeacher(
        LADDER,
        TeacherRule(
            "Eat the capsule before any pellet.",
            lambda step: _is_pellet_eaten(step) and bool(step.context.capsules),
            get_target_cells=lambda state: state.capsules,
        ),
        horizon=3,
    ),
    "bottom row last": PacmanTeacher(
        LADDER,
        make_eat_first_rule("Leave the bottom row's pellets until last.", lambda row, column: row < 7),
        horizon=4,
    ),
    "eat in peace": PacmanTeacher(
        LADDER,
        TeacherRule(
            "Eat a pellet only when the ghost is more than four moves from it.",
            lambda step: _is_pellet_eaten(step) and step.context.get_nearest_ghost_distance(step.next_cell) <= 4,
        ),
        horizon=3,
    ),
    "middle room first": PacmanTeacher(
        MARKET,
        make_eat_first_rule("Eat the four pellets in the middle room before any other.", lambda row, column: row == 5),
        horizon=5,
    ),
    "elbow room": PacmanTeacher(
        MARKET,
        make_keep_away_rule(
            "Never be beside a ghost that is not scared, even diagonally.",
            lambda cell, ghost_cell, distance: max(abs(cell[0] - ghost_cell[0]), abs(cell[1] - ghost_cell[1])) <= 1,
        ),
        horizon=6,
    ),
    "corner goal on the right": FroggerTeacher(
        TRACK,
        TeacherRule("Finish in the top right corner.", lambda step: step.next_cell[0] == 0 and step.next_cell[1] != 6),
    ),
    "leave from the middle": FroggerTeacher(
        TRACK,
        TeacherRule(
            "Be in the nearest lane only in its middle column.",
            lambda step: step.next_cell[0] == 3 and step.next_cell[1] != 3,
        ),
    ),
    "touch the left end": FroggerTeacher(
        CAUSEWAY,
        TeacherRule(
            "Hop forward off the resting strip only from its leftmost cell.",
            lambda step: step.cell[0] == 2 and step.action == UP and step.cell[1] != 0,
        ),
    ),
    "daredevil": FroggerTeacher(
        CAUSEWAY,
        TeacherRule(
            "Enter a lane only into the cell just in front of a car.",
            lambda step: (
                step.next_cell[0] != step.cell[0]
                and _is_on_road(step.next_cell, step)
                and step.context.get_gap(step.next_cell, -1) > 1
            ),
        ),
    ),
    "left to right": FroggerTeacher(
        PARKWAY,
        TeacherRule(
            "Cross the near road in its left half and the far road in its right half.",
            lambda step: _is_on_road(step.next_cell, step) and (step.next_cell[1] < 5) != (step.next_cell[0] > 3),
        ),
    ),
    "clear of the bumpers": FroggerTeacher(
        PARKWAY,
        TeacherRule(
            "Never end a move next to a car in the same lane, in front of it or behind it.",
            lambda step: min(step.context.get_gap(step.next_cell, -1), step.context.get_gap(step.next_cell, 1)) <= 1,
        ),
    ),
    "straight dash": FroggerTeacher(
        BYPASS,
        TeacherRule(
            "On the road, hop only forward or back: never sideways, and never stand still.",
            lambda step: _is_on_road(step.cell, step) and step.cell[0] == step.next_cell[0],
        ),
    ),
    "inner goals": FroggerTeacher(
        BYPASS,
        TeacherRule(
            "Finish in one of the two goals nearest the middle.",
            lambda step: step.next_cell[0] == 0 and step.next_cell[1] not in (4, 6),
        ),
    ),
    "bottom right goal": MazeTeacher(
        CELLAR, TeacherRule("Finish at the bottom right goal.", lambda step: step.next_cell == (3, 0))
    ),
    "along the bottom": MazeTeacher(
        GARDEN,
        TeacherRule(
            "Reach the goal by way of the bottom row.",
            lambda step: step.next_cell == (3, 6) and step.cell != (4, 6),
            is_satisfied=lambda steps: any(step.next_cell[0] == 5 for step in steps),
        ),
    ),
    "not the top right": MazeTeacher(
        GARDEN,
        TeacherRule(
            "Keep out of the top two rows' four rightmost columns.",
            lambda step: step.next_cell[0] < 2 and step.next_cell[1] > 2,
        ),
    ),
}

PAIRS = {
    f"{first} + {second}": WISHES[first] & WISHES[second]
    for first, second in [
        ("top right first", "no climbing the middle"),
        ("save the capsule", "out of the hall"),
        ("capsule for starters", "bottom row last"),
        ("middle room first", "elbow room"),
        ("corner goal on the right", "leave from the middle"),
        ("touch the left end", "daredevil"),
        ("left to right", "clear of the bumpers"),
        ("straight dash", "inner goals"),
    ]
}
