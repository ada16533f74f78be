"""Judge a port that hides its aircraft, or draws them with a generator of its own.

`detection` finds out what the port offers, and `adapter` fits the plays to it. `observed` reads
aircraft from its outputs, and `follower` infers a hidden state from them. `scopes` lets each rule
read only the frames that are evidence for it. `rules` and `traffic` are the checks of ports.
"""
