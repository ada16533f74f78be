"""Run commands in this process, and read pages without a browser."""

import base64
import gzip
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest

from flightspec.conformance.cli import main
from flightspec.conformance.envs.flight4d.competition import Flight4DFigures
from flightspec.conformance.grading.results import Grades, Mark, Remark, Result
from flightspec.conformance.records import record, write_records

HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)">'

# The body of a function for any browser. It lists what is cut off, names that cover another,
# and flight numbers that are split over two lines.
LAYOUT_FAULTS = """
const all = (css) => [...document.querySelectorAll(css)].filter((e) => e.checkVisibility());
const box = (element) => element.getBoundingClientRect();
const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const within = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1 && a.bottom <= b.bottom + 1;
const lines = (e) => {
  const range = document.createRange();
  range.selectNodeContents(e);
  return range.getClientRects().length;
};
const names = all(".port text, .close-up text");
return [
  ...all("html, .scroll, [data-stage], button").filter((e) => e.scrollWidth > e.clientWidth + 1),
  ...all(".route text, .close-up text").filter((e) => !within(box(e), box(e.ownerSVGElement))),
  ...names.filter((e) => names.some((other) => other !== e && meet(box(e), box(other)))),
  ...all(".board .flight").filter((e) => e.textContent.length <= 7 && lines(e) > 1),
].map((element) => element.outerHTML.slice(0, 120));
"""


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


def hub(path, spokes=40, carrier="ZZ"):
    """Save a network whose hub serves many close airports, and flight ZZ1 on two days."""
    rng = np.random.default_rng(0)
    codes = [f"W{a}{b}" for a in "AMW" for b in "ABCDEFGHIJKLMNOP"][:spokes]
    places = rng.normal((33, -84), 2, (spokes + 1, 2)).tolist()
    legs = [("HUB", code, 400 + 10 * n) for n, code in enumerate(codes)]
    legs += [(code, "HUB", 900 + n) for n, code in enumerate(codes)] + [("HUB", "WAA", 1840)]
    network = {
        "format": "flightspec.network.v1",
        "name": "hub",
        "epoch": "2019-01-03T05:00:00+00:00",
        "slots": 64,
        "request": {"origin": "HUB", "destination": "WAA", "deadline": 2000, "horizon": 2100},
        "limits": {"deadline": [0, 2100], "horizon": [0, 2100]},
        "airports": {
            code: {"zone": "America/New_York", "latitude": north, "longitude": east}
            for code, (north, east) in zip(["HUB", *codes], places, strict=True)
        },
        "flights": [
            {"id": f"ZZ-{origin}-{dest}-{depart}", "origin": origin, "dest": dest, "pool": "all"}
            | {"depart": depart, "arrive": depart + 60, "carrier": carrier}
            | {"number": "1" if dest == "WAA" else str(depart)}
            for origin, dest, depart in legs
        ],
        "pools": {"all": {"rows": [{"id": "on-time"}]}},
    }
    path.write_text(json.dumps(network))
    return path
