"""Which row a world draws: a hash of the world and the flight, and of nothing else."""

from flightspec.reference.routing.network import Flight, Row
from flightspec.spec import load

_CONSTANTS = load("routing").constants
WORLDS: int = _CONSTANTS["WORLDS"]
_RANGE: int = _CONSTANTS["HASH_RANGE"]


def world_hash(world: int, key: str) -> int:
    """32-bit FNV-1a of `<world>:<key>` in UTF-8, then an avalanche."""
    value: int = _CONSTANTS["FNV_OFFSET"]
    for byte in f"{world}:{key}".encode():
        value = (value ^ byte) * _CONSTANTS["FNV_PRIME"] % _RANGE
    for shift, multiplier in _CONSTANTS["AVALANCHE"]:
        value = (value ^ value >> shift) * multiplier % _RANGE
    return value


def draw(world: int, key: str, count: int) -> int:
    """One of `count` places: the floor of the key's rank times `count`."""
    return world_hash(world, key) * count // _RANGE


def drawn_row(world: int, flight: Flight) -> Row:
    """The flight's outcome in this world, whoever takes it and whenever."""
    rows = flight.pool.rows
    return rows[draw(world, flight.id, len(rows))]
