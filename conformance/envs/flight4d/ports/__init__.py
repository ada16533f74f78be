"""Judge a port that hides its aircraft, or draws them with a generator of its own.

`trials` finds out what the port offers, and `adapter` fits the plays to it. `follower` infers a
hidden state, and `scopes` lets each rule read only the frames that are evidence for it.
"""
