"""Run commands in this process, and read pages without a browser."""

import base64
import gzip
import re
from html.parser import HTMLParser

import pytest

from flightspec.conformance.cli import main
from flightspec.conformance.envs.flight4d.competition import Flight4DFigures
from flightspec.conformance.grading.results import Grades, Mark, Remark, Result
from flightspec.conformance.records import record, write_records

HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)">'


def run(capsys, *words):
    """The exit code, and all that was printed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.argv", ["flightspec", *map(str, words)])
        with pytest.raises(SystemExit) as stopped:
            main()
    return stopped.value.code, "".join(capsys.readouterr())


def recorded(path, policy, seeds, **options):
    write_records(record(policy, seeds, **options), path)
    return path


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(re.sub("<style>.*?</style>", "", html, flags=re.DOTALL))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def count(self, tag):
        return sum(name == tag for name, _ in self.tags)


def unpacked(html):
    """The players in a page, by key."""
    found = re.findall('<template id="packed-(.*?)">(.*?)</template>', html)
    return {key: gzip.decompress(base64.b64decode(text)).decode() for key, text in found}


def a_class(kind="envs", secret=True):
    def marks(status):
        told = Remark("seed 7: it is late", HOSTILE, withheld="WITHHELD-TEXT")
        return [
            Mark(
                "flight4d.mask.shown",
                "documented",
                "mask",
                "A `shown` rule.",
                status,
                0,
                6,
                remark=told,
            ),
            Mark(
                "flight4d.mask.concealed", "exact", "mask", "CONCEALED.", status, 0, 4, hidden=True
            ),
        ]

    scores = [{"score": n, "max_score": 10.0, "level": "interface"} for n in (0.0, 10.0)]
    if kind == "agents":
        scores = [{"figures": Flight4DFigures(n, 5, 0.25, 9, 3), "rank": n} for n in (2, 1)]
    results = [
        Result(
            "first #1",
            sha256="a1",
            team=HOSTILE,
            marks=marks("failed"),
            flags=[HOSTILE],
            **scores[0],
        ),
        Result("second", sha256="b2", team="Other Team", marks=marks("passed"), **scores[1]),
    ]
    spec = {"name": "flight4d", "version": "1.0", "digest": "d"}
    return Grades(kind, spec, secret, True, {"rubric": "r", "seeds": "SEEDS-HASH"}, results, [])
