"""One aircraft's kinematics."""

import math

from flightspec.reference.flight4d.constants import DT, FULL_TURN, PARALLEL, VEL_MIN


class Flight:
    """An aircraft on a straight track. Its heading is in degrees, anticlockwise from +x."""

    TUPLE5KEYS = ("x", "y", "altitude", "velocity", "heading")

    def __init__(
        self, heading: float, velocity: float, altitude: float, x: float, y: float
    ) -> None:
        self.heading = heading
        self.velocity = velocity
        self.altitude = altitude
        self.x = x
        self.y = y

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={value:g}" for key, value in self.get_5_tuple_dict().items())
        return f"Flight({fields})"

    @property
    def heading(self) -> float:
        return self._heading

    @heading.setter
    def heading(self, degrees: float) -> None:
        self._heading = degrees
        angle = degrees * (math.tau / FULL_TURN)
        self.ux, self.uy = math.cos(angle), math.sin(angle)

    def advance_clock(self, dt: float = DT) -> None:
        """Fly for `dt` seconds; backwards if it is negative."""
        distance = self.velocity * dt
        self.x += distance * self.ux
        self.y += distance * self.uy

    def change_altitude(self, delta: float) -> None:
        self.altitude += delta

    def change_velocity(self, delta: float) -> None:
        """Change speed at once. It stops at the lower rail; nothing stops it at the upper one."""
        self.velocity = max(self.velocity + delta, VEL_MIN)

    def get_heading_unit_vectors(self) -> tuple[float, float]:
        """The direction of flight as (x, y)."""
        return self.ux, self.uy

    def get_5_tuple(self) -> tuple[float, float, float, float, float]:
        return self.x, self.y, self.altitude, self.velocity, self.heading

    def get_5_tuple_dict(self) -> dict[str, float]:
        return dict(zip(self.TUPLE5KEYS, self.get_5_tuple(), strict=True))


def is_inside(flight: Flight, limit: float) -> bool:
    return -limit < flight.x < limit and -limit < flight.y < limit


def distance_to_run(flight: Flight, limit: float, backwards: bool = False) -> float:
    """Metres along the track to the nearest of the four lines that bound the sector.

    The lines are endless, so an aircraft far outside may be scheduled to a point outside too.
    """
    nearest = math.inf
    for position, direction in ((flight.x, flight.ux), (flight.y, flight.uy)):
        if abs(direction) >= PARALLEL:
            for side in (-limit, limit):
                distance = (side - position) / (-direction if backwards else direction)
                if 0 < distance < nearest:
                    nearest = distance
    return nearest if nearest < math.inf else 2 * limit
