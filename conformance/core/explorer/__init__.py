"""The explorer: a seeded search for an environment's rare states. It judges nothing.

`strategies.py` chooses what to try, `search.py` has `player.py` play it, and `archive.py` remembers
what was new. `outcome.py` then picks the episodes that are worth judging. All of that runs in the
candidate's worker, so that a step costs no message: `remote.py` sends it to `hosted.py` there.
"""
