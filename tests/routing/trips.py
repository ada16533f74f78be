"""Whole trips, played with the reference's pure functions."""

from flightspec.reference.routing import step


def play(trip, choose):
    """Finish `trip`, taking the slot that `choose` (a policy's method) gives for each state.

    Returns every state from this one on, and the slots between them.
    """
    states, slots = [trip], []
    while not states[-1].finished:
        slots.append(choose(states[-1]))
        states.append(step(states[-1], slots[-1]))
    return states, slots


def replay(trip, slots):
    """`trip`, and the state after each of `slots` is taken in turn."""
    states = [trip]
    for slot in slots:
        states.append(step(states[-1], slot))
    return states
