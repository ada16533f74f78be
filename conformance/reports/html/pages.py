"""Render templates. Every value is escaped, and a page may run no script but ours."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from flightspec.conformance.reports.text import harmless
from flightspec.spec import LEVELS, Spec

TEMPLATES = Path(__file__).with_name("templates")
ENVIRONMENTS = Path(__file__).parents[2]  # each has its NAME/drawing.html


def render(template: str, **values: Any) -> str:
    return _jinja().get_template(template).render(values)


def artist_for(spec: Spec) -> Any:
    """The environment's macros: `drawing(scene)`, `panel(scene, offers)` and `key()`.

    `offers` is a node's, or None beside a failure.
    """
    return _jinja().get_template(f"{spec.name}/drawing.html").module


@cache
def _jinja() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader([TEMPLATES, ENVIRONMENTS]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: harmless(value) if type(value) is str else value,
    )
    style, script = (
        Markup((TEMPLATES / name).read_text("utf-8")) for name in ("page.css", "page.js")
    )
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    jinja.globals.update(style=style, script=script, script_hash=script_hash, LEVELS=LEVELS)
    jinja.filters["prose"] = _prose
    return jinja


def _prose(text: str) -> Markup:
    """Text in which `backticks` mark code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(harmless(text)))))
