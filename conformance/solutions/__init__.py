"""An instructor's solution as the spec of an assignment.

`study.py` plays the solution and keeps an `AnswerKey`, which holds none of its code. `judge.py`
checks a submission against that key.
"""
