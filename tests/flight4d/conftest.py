import gzip
import json

import pytest


@pytest.fixture(scope="session")
def recordings(shared):
    with gzip.open(shared / "flight4d" / "episodes.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]
