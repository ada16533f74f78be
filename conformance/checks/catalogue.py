"""The rule catalogue in words."""

import textwrap

from flightspec.spec import LEVELS, Rule, Spec

MOST_NEEDS_NAMED = 6


def list_rules(spec: Spec) -> str:
    width = max(map(len, spec.rules | spec.vector_rules))
    lines = [f"{spec.name} {spec.version}: {spec.title}"]
    for level in LEVELS:
        lines += ["", level]
        lines += [
            f"  {r.id:<{width}}  {r.statement}" for r in spec.rules.values() if r.level == level
        ]
    lines += ["", "advice", *(f"  {r.id:<{width}}  {r.statement}" for r in spec.advice.values())]
    lines += ["", "for a vector environment"]
    lines += [
        f"  {r.id:<{width}}  {'(advice) ' * r.advice}{r.statement}"
        for r in spec.vector_rules.values()
    ]
    return "\n".join(lines)


def explain_rule(rule: Rule, spec: Spec) -> str:
    paragraphs = [rule.statement, rule.hint, *dict(rule.hints).values()]
    if rule.departure:
        departure = spec.departures[rule.departure]
        paragraphs += [
            f"The original departs from its page here. The page: {departure['page']} "
            f"The original: {departure['original']}"
        ]
    if rule.needs:
        many = len(rule.needs) > MOST_NEEDS_NAMED
        needs = f"any of {len(rule.needs)} earlier rules" if many else " or ".join(rule.needs)
        paragraphs += [f"It is blocked, not failed, when a failure of {needs} explains it."]
    if rule.requires:
        paragraphs += [f"It is skipped for a candidate that lacks: {', '.join(rule.requires)}."]
    body = [textwrap.indent(textwrap.fill(text, 98), "  ") for text in paragraphs if text]
    return "\n".join([f"{rule.id} ({rule.level}, {rule.topic}, {rule.aspect})", *body])
