"""Render templates. Every value is escaped, and a page may run no script but ours."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from flightspec.conformance.output.terminal import escape_control_chars
from flightspec.spec import LEVELS

TEMPLATES = Path(__file__).parent


def render(template: Path, **values: Any) -> str:
    """Fill in a template, which may use those beside it and the shared ones."""
    return _template(template).render(values)


def artist_for(template: Path | None) -> Any:
    """A viewer's macros. The `offers` of `panel` are a node's, or None beside a failure."""
    return _template(template or TEMPLATES / "no_drawing.html").module


def _template(path: Path) -> jinja2.Template:
    return _jinja(path.parent).get_template(path.name)


@cache
def _jinja(folder: Path) -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_control_chars(value) if type(value) is str else value,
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
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(escape_control_chars(text)))))
