"""The tuning set of rules. Rows and columns are counted from 0 at the top left, outer walls included."""

from devtools.rule_teachers import (
    LEFT,
    UP,
    FroggerTeacher,
    MazeTeacher,
    PacmanTeacher,
    TeacherRule,
    make_eat_first_rule,
    make_keep_away_rule,
)

WINDOW = """\
%%%%%%%
%G .  %
% % % %
%.   .%
% % % %
%  P  %
%%%%%%%
"""
LOOPS = """\
%%%%%%%%%%%%%
%o  .....  G%
% %%% % %%% %
%  .     .  %
% %%% % %%% %
%  .. P .. o%
%%%%%%%%%%%%%
"""
YARD = """\
%%%%%%%%%%%%%%%
% .    G    . %
% %% %% %% %% %
%   .     .   %
% %% %% %% %% %
% .         . %
% %% %% %% %% %
%   .  P  .   %
%%%%%%%%%%%%%%%
"""
HALLS = """\
%%%%%%%%%%%%%%%%%%%
%....   G G   ....%
%.%%.%%% %%% %.%%.%
%.... o     o ....%
% %% %%.%.%.%% %% %
%      .....      %
%.%%.%% %%% %%.%%.%
%.... o   P o ....%
%%%%%%%%%%%%%%%%%%%
"""

LANE = """\
GWGWG
<----
-->--
.....
"""
AVENUE = """\
WGWWGWWG
>---->--
--<-----
........
-<---<--
---->---
........
"""
STREET = """\
GGGGGGGGG
<---<----
->---->--
--<----<-
>--->----
.........
"""
RING_ROAD = """\
WWGWWGWWGWWG
>>---->-----
--<----<----
->------>>--
............
<<-----<----
--->----->--
-<----<-----
............
"""

FORK = """\
+-+-+-+-+-+-+
|G . .|. . G|
+-+-+ + +-+-+
|O .|. .|. O|
+ + + +-+ + +
|. . . . . .|
+ +-+ +-+-+ +
|. .|S . . .|
+-+-+-+-+-+-+
"""
COURT = """\
+-+-+-+-+-+-+-+
|. . . . . . .|
+ +-+-+-+-+-+ +
|.|O . . . O|.|
+ +-+-+ +-+-+ +
|S . . . . . G|
+ +-+-+-+-+-+ +
|. . .|O|. . .|
+-+-+ +-+ +-+ +
|O . . . . . .|
+-+-+-+-+-+-+-+
"""

_CORNERS = {(1, 1), (1, 17), (7, 1), (7, 17)}


def _were_corners_eaten_early(steps):
    min_pellet_count = len(steps[0].context.pellets) / 4
    return any(len(step.context.pellets) >= min_pellet_count and not step.context.pellets & _CORNERS for step in steps)


def _is_lateral_step(step):
    return step.cell[1] != step.next_cell[1]


WISHES = {
    "off the crossroads": PacmanTeacher(
        WINDOW, TeacherRule("Never step on the centre cell.", lambda step: step.next_cell == (3, 3)), horizon=5
    ),
    "left pellet last": PacmanTeacher(
        WINDOW, make_eat_first_rule("Eat the pellet on the left last.", lambda row, column: column != 1), horizon=4
    ),
    "top row first": PacmanTeacher(
        LOOPS,
        make_eat_first_rule("Eat the top row's pellets before any other.", lambda row, column: row == 1),
        horizon=5,
    ),
    "both capsules": PacmanTeacher(
        LOOPS,
        TeacherRule(
            "Eat both capsules before the last pellet.",
            lambda step: step.context.pellets == {step.next_cell} and bool(step.context.capsules),
            get_target_cells=lambda state: state.capsules,
        ),
        horizon=3,
    ),
    "one-way bottom row": PacmanTeacher(
        LOOPS,
        TeacherRule("Never move left along the bottom row.", lambda step: step.cell[0] == 5 and step.action == LEFT),
        horizon=6,
    ),
    "wide berth": PacmanTeacher(
        YARD,
        make_keep_away_rule(
            "Always stay more than three moves from the ghost.",
            lambda cell, ghost_cell, distance: distance <= 3,
        ),
        horizon=5,
    ),
    "capsule in need": PacmanTeacher(
        HALLS,
        TeacherRule(
            "Eat a capsule only when a ghost is within three moves.",
            lambda step: (
                step.next_cell in step.context.capsules
                and step.context.get_nearest_ghost_distance(step.context.player) > 3
            ),
        ),
        horizon=3,
    ),
    "corners early": PacmanTeacher(
        HALLS,
        TeacherRule(
            "Go for the four corner pellets first, and have them while a quarter of all pellets are still left.",
            is_satisfied=_were_corners_eaten_early,
            get_target_cells=lambda state: state.pellets & _CORNERS,
        ),
        horizon=6,
    ),
    "top left last": PacmanTeacher(
        HALLS,
        make_eat_first_rule(
            "Leave the ring of pellets at the top left until last.", lambda row, column: row > 3 or column > 4
        ),
        horizon=4,
    ),
    "left goal": FroggerTeacher(
        LANE,
        TeacherRule("Finish in the leftmost goal.", lambda step: step.next_cell[0] == 0 and step.next_cell[1] != 0),
    ),
    "enter from the right": FroggerTeacher(
        LANE,
        TeacherRule(
            "Leave the starting bank only from its two rightmost cells.",
            lambda step: step.cell[0] == 3 and step.action == UP and step.cell[1] < 3,
        ),
    ),
    "middle of the strip": FroggerTeacher(
        AVENUE,
        TeacherRule(
            "On the resting strip, stand only on its two middle cells.",
            lambda step: step.next_cell[0] == 3 and step.next_cell[1] not in (3, 4),
        ),
    ),
    "behind a car": FroggerTeacher(
        AVENUE,
        TeacherRule(
            "Hop from grass onto the road only into the cell just behind a car.",
            lambda step: (
                step.cell[0] in (3, 6)
                and step.next_cell[0] in step.context.lane_directions
                and step.context.get_gap(step.next_cell, 1) > 1
            ),
        ),
    ),
    "no close calls": FroggerTeacher(
        STREET,
        TeacherRule(
            "Never end a move with a car coming from within two cells.",
            lambda step: step.context.get_gap(step.next_cell, -1) <= 2,
        ),
    ),
    "right-hand road": FroggerTeacher(
        STREET,
        TeacherRule(
            "Be on the road only in its three rightmost columns.",
            lambda step: step.next_cell[0] in step.context.lane_directions and step.next_cell[1] < 6,
        ),
    ),
    "sidestep on the strip": FroggerTeacher(
        RING_ROAD,
        TeacherRule(
            "Hop sideways only on the resting strip.", lambda step: _is_lateral_step(step) and step.cell[0] != 4
        ),
    ),
    "far right goal": FroggerTeacher(
        RING_ROAD,
        TeacherRule("Finish in the rightmost goal.", lambda step: step.next_cell[0] == 0 and step.next_cell[1] != 11),
    ),
    "farther goal": MazeTeacher(
        FORK, TeacherRule("Finish at the right-hand goal.", lambda step: step.next_cell == (0, 0))
    ),
    "off the straight": MazeTeacher(
        COURT,
        TeacherRule("Never step on the centre cell of the straight corridor.", lambda step: step.next_cell == (2, 3)),
    ),
    "arrive from below": MazeTeacher(
        COURT,
        TeacherRule(
            "Enter the goal from the cell below it.", lambda step: step.next_cell == (2, 6) and step.cell != (3, 6)
        ),
    ),
}

PAIRS = {
    f"{first} + {second}": WISHES[first] & WISHES[second]
    for first, second in [
        ("top row first", "both capsules"),
        ("top row first", "one-way bottom row"),
        ("capsule in need", "corners early"),
        ("off the crossroads", "left pellet last"),
        ("left goal", "enter from the right"),
        ("middle of the strip", "behind a car"),
        ("no close calls", "right-hand road"),
        ("sidestep on the strip", "far right goal"),
    ]
}
