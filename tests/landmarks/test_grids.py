"""The rules of the grid games, their maps, and their generator."""

from collections import Counter

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from skill_nodes import register_environments
from skill_nodes.errors import InputError
from skill_nodes.sim.grids.generator import generated_household, household_map
from skill_nodes.sim.grids.household import Household
from skill_nodes.sim.grids.mario import Mario
from tests.landmarks.tabular_grids import reachable

MARIO_ROUTE = "RRRRRRDDDDDLLLLUDLLUDRRRRUUUUURRRR"
HOUSEHOLD_ROUTE = "UUUUUUUULDDDDDDDDRRUUUUULLDRDDDDRRRDRRRUULUUUUUUULDDDDDRDDDDRRRDDRRUUUUUUUUUUUR"


def walk(env, moves):
    """The position, reward and termination after the last move, which alone may end the game."""
    env.reset(seed=0)
    steps = [env.step("UDLR".index(move)) for move in moves]
    assert not any(terminated for _, _, terminated, _, _ in steps[:-1])
    observation, reward, terminated, _, _ = steps[-1]
    return tuple(observation["position"].tolist()), reward, terminated


@pytest.mark.parametrize(("game", "route"), [(Mario, MARIO_ROUTE), (Household, HOUSEHOLD_ROUTE)])
def test_the_known_optimum_wins_and_nothing_shorter_does(game, route):
    assert walk(game(), route)[1:] == (1, True)
    assert reachable(game())[1] == len(route)


@pytest.mark.parametrize(
    ("game", "moves", "expected"),
    [
        pytest.param(Mario, "RRRRDU", ((2, 5), 0, True), id="back off the ladder"),
        pytest.param(Mario, "RRRRDDDDDU", ((6, 5), 0, False), id="a worn rung"),
        pytest.param(Mario, "RRRRRRDDU", ((3, 7), 0, False), id="up the tube"),
        pytest.param(Mario, MARIO_ROUTE.replace("LUDL", "LL", 1), ((1, 8), 0, True), id="one key"),
        pytest.param(Household, "UUULLDDDRRRR", ((9, 3), 0, False), id="the wrong key"),
        pytest.param(Household, "UUULLUU", ((5, 1), 0, False), id="a second key"),
        pytest.param(Household, HOUSEHOLD_ROUTE[:19], ((9, 3), 0, False), id="unlocking"),
        pytest.param(Household, HOUSEHOLD_ROUTE[:19] + "RRRUUUUUUUUL", ((1, 6), 0, True), id="C"),
    ],
)
def test_the_traps(game, moves, expected):
    assert walk(game(), moves) == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Mario", "Household", "GeneratedHousehold"])
def test_they_are_gymnasium_environments_that_render(name):
    register_environments()
    env = gymnasium.make(f"skill_nodes/{name}-v0", slip=0.1, render_mode="rgb_array").unwrapped

    check_env(env)

    assert env.render().shape == (16 * len(env.rows), 16 * len(env.rows[0]), 3)


def test_a_rendering_shows_what_has_changed():
    env = Household("Aa0G", render_mode="ansi")

    walk(env, "RR")

    assert env.render() == ".A+G\n"


def test_a_slip_goes_in_any_other_direction():
    env = Mario(slip=0.3)
    env.reset(seed=0)

    counts = Counter(env.slipped(2) for _ in range(10_000))

    assert [counts[way] for way in range(4)] == pytest.approx([1000, 1000, 7000, 1000], abs=150)


def test_generated_households_depend_on_the_seed_and_can_be_solved():
    assert household_map(1) == household_map(1) != household_map(2)
    assert all(reachable(generated_household(layout, doors=1))[1] for layout in range(20))
    assert reachable(generated_household(0, doors=2))[1]


def test_a_map_may_be_indented_and_come_from_windows():
    assert Mario("\ufeff\r\n  #A.D# \r\n  #...#\r\n\r\n").rows == ["#A.D#", "#...#"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"map": "#A#\n#G\n###"}, "ragged: its line 2 has 2 tiles and its first has 3"),
        ({"map": "A?G"}, "line 1 of the map has '?'"),
        ({"map": "AAG"}, "one start"),
        ({"map": ""}, "one start"),
        ({"map": "A.."}, "no goal"),
        ({"map": "house.txt"}, "not a file's name"),
        ({"map": "A" + "." * 300}, "200 rows and columns"),
        ({"slip": 10}, "from 0 to 1"),
    ],
)
def test_a_bad_map_is_refused(settings, expected):
    with pytest.raises(InputError) as raised:
        Household(**settings)

    assert expected in str(raised.value)
