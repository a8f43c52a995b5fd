"""Putting a drawing on a wall, and keeping its flight in a volume."""

import numpy as np
import pytest
from flying import ROBOT, SHORT, episode
from scipy.spatial.transform import Rotation

import aeroctl
from aeroctl import Placement, Volume
from aeroctl.robots.wind_allowance import WindAllowance
from aeroctl.routing.volume import envelope

ELL = "x,y\n1,3\n1,2\n3,2\n"  # an L: one down, then two to the right


def placed(tmp_path, text=ELL, **placement):
    """Returns the first stroke and the normal of this table, once it is placed."""
    (tmp_path / "c.csv").write_text(text)
    curve = aeroctl.read_curve(tmp_path / "c.csv", Placement(**placement))
    return curve.strokes[0], curve.normal


@pytest.mark.parametrize("size", [{"scale": 0.5}, {"width": 1}])
def test_facing_east_a_drawing_runs_south(tmp_path, size):
    points, normal = placed(tmp_path, origin=(10, 20, 1), heading=90, **size)
    np.testing.assert_allclose(points, [[9.5, 20.1, 2.5], [9.5, 20.1, 2], [8.5, 20.1, 2]])
    np.testing.assert_allclose(normal, [0, 1, 0], atol=1e-12)  # the vehicle is to the west


@pytest.mark.parametrize("seed", range(5))
def test_three_points_fit_it_to_any_wall_unstretched(tmp_path, seed):
    random = np.random.default_rng(seed)
    wall = Rotation.from_euler("ZYX", random.uniform(-1, 1, 3) * (3, 0.2, 0.1))
    corner = random.normal(0, 5, 3)
    corners = corner + wall.apply([[0, 0, 0], [0, -3, 0], [0, -0.1, 1.2]])
    points, normal = placed(tmp_path, corners=corners)
    np.testing.assert_allclose(
        points, corner + wall.apply([[-0.1, 0, 1.2], [-0.1, 0, 0], [-0.1, -2.4, 0]])
    )
    np.testing.assert_allclose(normal, wall.apply([-1, 0, 0]))


def test_world_coordinates_show_their_walls_heading(tmp_path):
    text = "x,y,z\n5,0,2\n4.5,-0.866,2\n"
    assert placed(tmp_path, text)[1] == pytest.approx([-0.866, 0.5, 0], abs=1e-3)
    points, normal = placed(tmp_path, text, heading=210)
    assert normal == pytest.approx([0.866, -0.5, 0], abs=1e-3)
    assert points.tolist() == [[5, 0, 2], [4.5, -0.866, 2]]


@pytest.mark.parametrize("rows", ["3,0,1.5\n3.25,0,3.5", "3,0,1\n3,0.3,1\n3.5,0.3,3\n3.5,0,3"])
def test_a_walls_lean_is_not_taken_for_its_direction(tmp_path, rows):
    assert placed(tmp_path, rows)[1].tolist() == [-1, 0, 0]


CORNERS = np.array([[0, 0, 1], [0, -2, 1], [0, 0, 2]])


@pytest.mark.parametrize(
    ("text", "placement", "message"),
    [
        (ELL, {"scale": 0}, "above zero"),
        (ELL, {"scale": 1, "width": 1}, "give one"),
        (ELL, {"heading": np.nan}, "finite"),
        (ELL, {"origin": (1, 2)}, "3 finite"),
        (ELL, {"corners": CORNERS, "heading": 0}, "one or the others"),
        (ELL, {"corners": CORNERS[[0, 2, 1]]}, "not above"),
        (ELL, {"corners": CORNERS[[1, 0, 2]]}, "27 degrees"),
        (ELL, {"corners": CORNERS, "scale": 2}, "leave 2.00 by 1.00"),
        ("y,z\n0,1\n0,2", {"width": 1}, "no width"),
        ("0,0,2\n0,1,2", {"corners": CORNERS}, "world coordinates"),
        ("0,0,2\n1,0,2", {}, "heading of (270 or 90|90 or 270) degrees"),
        ("0,0,2\n0,1,2", {"heading": 40}, "heading of 0 or 180"),
    ],
)
def test_unclear_placements_are_errors(tmp_path, text, placement, message):
    with pytest.raises(aeroctl.CurveError, match=message):
        placed(tmp_path, text, **placement)


@pytest.mark.parametrize(
    ("volume", "message"),
    [
        (Volume((-9, -9, 1.4), (9, 9, 9)), "above the floor at z = 1.4; raise the curve by 0.1"),
        (Volume((-9, -9, 0), (9, 9, 2.3)), "z = 2.6"),
        (Volume((-1.2, -9, 0), (9, 9, 9)), "x = -2.19"),
        (Volume((-9, -9, 0), (9, 1.2, 9)), "y = 2.10"),
    ],
)
def test_a_route_that_leaves_its_volume_is_refused(volume, message):
    with pytest.raises(aeroctl.RouteError, match=message):
        aeroctl.Tracker(SHORT, volume=volume)


def test_a_harsh_flight_stays_in_the_room_that_it_was_said_to_need():
    turn = Rotation.from_euler("z", 2)
    curve = aeroctl.Curve(turn.apply(np.array(SHORT.strokes[0])), turn.apply([-1, 0, 0]))
    low, high = envelope(aeroctl.Tracker(curve).route, ROBOT)
    volume = Volume(tuple(low.min(axis=0)), tuple(high.max(axis=0)))
    flight, parts = episode(curve, "harsh", volume=volume), []
    for observation in flight.observations():
        flight.apply(flight.tracker.step(observation))
        parts.append(flight.plant.data.geom_xpos[1:].copy())  # all but the wall
    parts = np.concatenate(parts)
    assert (parts.min(axis=0) > volume.low).all()
    assert (parts.max(axis=0) < volume.high).all()
    # This flight has no take-off or landing, so it does not use the room that is kept for those.
    room = (
        np.subtract(volume.high, volume.low)
        - 2 * (WindAllowance().drift - WindAllowance().margin) * np.r_[1, 1, 0]
    )
    assert (np.ptp(parts, axis=0) > 0.5 * room).all()
