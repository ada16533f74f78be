"""Play the batches of a vector environment. `common/vector/` has their plays and checks.

A `BatchScript` says what to play. A `BatchPlayer` makes a `PlayedBatch` of it: a trace whose frames
have a lane, and of which a check may have variations played.
"""
