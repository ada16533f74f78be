"""Write each environment's rule and formula reference from the spec."""

from pathlib import Path

from flightspec.spec import LEVELS, NAMES, Spec, load

DOCS = Path(__file__).parents[1] / "docs"


def table(title: str, headings: str, rows: list[tuple[object, ...]], note: str = "") -> str:
    lines = [headings.split(", "), ["---"] * (headings.count(",") + 1), *rows]
    body = ["| " + " | ".join(str(c).replace("|", "\\|") for c in line) + " |" for line in lines]
    return "\n\n".join(filter(None, [f"## {title}", note, "\n".join(body)])) if rows else ""


def rule_tables(spec: Spec) -> list[str]:
    return [
        table(
            f"Rules at `{level}`",
            "Rule, Aspect, Statement",
            [
                (f"`{r.name}`", r.aspect, r.statement)
                for r in spec.rules.values()
                if r.level == level
            ],
        )
        for level in LEVELS
    ]


def page(spec: Spec) -> str:
    parameters, formulas = spec.parameters.values(), spec.formulas.values()
    sections = [
        f"# {spec.title}: rules and formulas",
        f"`make docs` writes this page from `spec/{spec.name}/`, version {spec.version}. "
        f"Each rule's id is its name here with `{spec.name}.` in front, and "
        f"`flightspec rules ID` adds its hint. [{spec.name}.md]({spec.name}.md) describes the "
        "environment in order.",
        table(
            "Parameters",
            "Name, Default, Limits, Meaning",
            [(f"`{p.name}`", f"`{p.default}`", p.limits, p.meaning) for p in parameters],
            " ".join(limit.meaning for limit in spec.joint_limits.values()),
        ),
        table(
            "Constants",
            "Name, Value, Meaning",
            [(f"`{n}`", c["value"], c["meaning"]) for n, c in spec.file("constants.toml").items()],
        ),
        table(
            "Formulas",
            "Name, Expression, Meaning",
            [(f"`{f.name}`", f"`{f.expression}`", f.meaning) for f in formulas],
        ),
        table(
            "Tolerances",
            "Name, Absolute, Relative, Applies to",
            [(n, t.absolute, t.relative, t.meaning) for n, t in spec.tolerances.items()],
        ),
        table(
            "Where the original departs from its page",
            "Departure, The page, The original",
            [(d["title"], d["page"], d["original"]) for d in spec.departures.values()],
            "`documented` accepts either behaviour, and `exact` only the original's.",
        ),
        *rule_tables(spec),
        table(
            "Advice",
            "Name, Statement",
            [(f"`{r.name}`", r.statement) for r in spec.advice.values()],
            "These are reported, and never fail a run.",
        ),
        table(
            "Rules for a vector environment",
            "Rule, Aspect, Statement",
            [(f"`{r.name}`", r.aspect, r.statement) for r in spec.vector_rules.values()],
            "They count in nothing for a single environment. [vector.md](vector.md) explains them.",
        ),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def pages() -> dict[Path, str]:
    return {DOCS / f"{name}-rules.md": page(load(name)) for name in NAMES}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
