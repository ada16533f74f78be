"""Read one environment's folder of TOML and JSON files."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from flightspec.spec.errors import InputError
from flightspec.spec.formulas import Formula, compile_formulas
from flightspec.spec.parameters import Parameter
from flightspec.spec.rules import LEVELS, Rule, read_rules, spell_out
from flightspec.spec.support.words import did_you_mean

ROOT = Path(__file__).parent
NAMES = tuple(name for name in ("flight4d", "routing") if (ROOT / name).is_dir())
"""The specs that have a reference engine. A handout has only one."""

SINGLE_ENV = "single-env"
"""The feature that a vector environment lacks."""
DETERMINISM = "determinism"
"""The feature that an environment lacks if it is registered with `nondeterministic=True`."""
_IMPLIED_TRAITS = {"parameters": "parameters.toml", "info-schema": "info.schema.json"}


@dataclass(frozen=True)
class Tolerance:
    """Two numbers agree within `absolute + relative * |expected|`."""

    absolute: float = 0.0
    relative: float = 0.0
    meaning: str = ""


class Spec:
    """One environment's specification. Each file is read when it is first needed.

    Only `about.toml` must exist. Its `traits` say which of the common rules apply, and its
    `advice` which of them are never a failure.
    """

    def __init__(
        self, name: str, folder: str | Path | None = None, added: tuple[Rule, ...] = ()
    ) -> None:
        """`name` begins the id of each rule. `folder` holds the files, unless we ship them.

        `added` are rules of one run, which no file holds and the digest leaves out.
        """
        self.name, self.added = name, added
        self.folder = ROOT / name if folder is None else Path(folder).resolve()
        about = self.file("about.toml")
        self.title: str = about["title"]
        self.version: str = about["version"]
        implied = (
            trait for trait, file in _IMPLIED_TRAITS.items() if (self.folder / file).exists()
        )
        self.traits: frozenset[str] = frozenset((*about.get("traits", ()), *implied))
        self.is_handout: bool = about.get("handout", False)
        """Whether this is the part of a spec that students get, which proves no level."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Compiled formulas do not pickle.
        ours = self.is_shipped and self.name in NAMES and not self.added
        return (load, (self.name,)) if ours else (Spec, (self.name, self.folder, self.added))

    @property
    def is_shipped(self) -> bool:
        return self.folder == ROOT / self.name

    def file(self, name: str, missing: Any = None) -> Any:
        """The contents of the TOML or JSON file `name`, which callers must not change.

        `missing` stands for a file that a spec may leave out.
        """
        if missing is not None and not _exists(self.folder / name):
            return missing
        return _read(self.folder / name)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the data and the text, whatever their layout, comments and line ends.

        The test vectors follow from those, and are left out. Rules count as they are spelt out.
        """
        data = {
            f"{label}/{path.relative_to(folder).as_posix()}": _read(path)
            for label, folder in (("common", ROOT / "common"), (self.name, self.folder))
            for path in folder.rglob("*")
            if path.suffix in (".toml", ".json", ".md")
            and not path.is_relative_to(folder / "vectors")
        }
        data.pop(f"{self.name}/groups.toml", None)
        for file, entries in self._own_entries.items():
            data[f"{self.name}/rules/{file}"] = {"rule": entries}
        return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()

    @property
    def stamp(self) -> dict[str, str]:
        """How reports and records name this spec."""
        return {"name": self.name, "version": self.version, "digest": self.digest}

    @cached_property
    def constants(self) -> dict[str, Any]:
        return {name: entry["value"] for name, entry in self.file("constants.toml", {}).items()}

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        return compile_formulas(self.file("formulas.toml", {}), self.constants)

    @cached_property
    def tolerances(self) -> dict[str, Tolerance]:
        entries = self.file("tolerances.toml", {})
        return {name: Tolerance(**entry) for name, entry in entries.items()}

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        entries = self.file("parameters.toml", {}).get("parameter", {})
        return {name: Parameter.read(name, entry) for name, entry in entries.items()}

    @cached_property
    def joint_limits(self) -> dict[str, Formula]:
        """Limits on several parameters at once. A range appears as `NAME_lo` and `NAME_hi`."""
        return compile_formulas(self.file("parameters.toml", {}).get("joint", {}), self.constants)

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in self.parameters.items()}

    @property
    def cases(self) -> dict[str, dict[str, Any]]:
        return {case["name"]: case for case in self.file("cases.json", [])}

    @property
    def departures(self) -> dict[str, dict[str, str]]:
        """Where the original does other than its page says, by name."""
        departures: dict[str, dict[str, str]] = self.file("departures.toml", {})
        return departures

    @cached_property
    def info_schema(self) -> dict[str, Any]:
        """The JSON Schema of an `info` dict."""
        found: dict[str, Any] = self.file("info.schema.json", {"properties": {}})
        return found

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """Every rule by id: the common ones, this environment's own, and one a pinned case."""
        return {rule.id: rule for rule in self._catalogue.values() if not rule.advice}

    @cached_property
    def advice(self) -> dict[str, Rule]:
        """What nothing forbids, but a user would want to hear of, by id."""
        return {rule.id: rule for rule in self._catalogue.values() if rule.advice}

    @cached_property
    def for_vectors(self) -> "Spec":
        """This spec as a vector environment is held to it, with the vector rules in `rules`."""
        return VectorSpec(self.name, self.folder, self.added)

    @cached_property
    def vector_rules(self) -> dict[str, Rule]:
        """The rules and advice that only a vector environment gets, by id."""
        every = self.for_vectors._catalogue
        return {id: rule for id, rule in every.items() if id not in self._catalogue}

    @property
    def vector_file(self) -> dict[str, Any]:
        found: dict[str, Any] = _read(ROOT / "common" / "vector.toml")
        return found

    @cached_property
    def _catalogue(self) -> dict[str, Rule]:
        about, entries = self.file("about.toml"), [dict(entry) for entry in self._entries()]
        for entry in entries:
            if entry["name"] in about.get("advice", ()):
                entry["advice"] = True
            if entry["name"] in about.get("need_determinism", ()):
                entry["requires"] = [*entry.get("requires", ()), DETERMINISM]
            if entry["name"] in about.get("only_for_instances", ()):
                entry["only_for"] = "instances"
        rules = [*read_rules(self.name, entries, self.traits).values(), *self.added]
        return {rule.id: rule for rule in sorted(rules, key=lambda rule: LEVELS.index(rule.level))}

    @cached_property
    def _own_entries(self) -> dict[str, list[dict[str, Any]]]:
        paths, groups = sorted(self.folder.glob("rules/*.toml")), self.file("groups.toml", {})
        return {path.name: spell_out(_read(path), groups) for path in paths}

    @property
    def written_rules(self) -> list[dict[str, Any]]:
        """The entries of the common rules and then of this spec's own, spelt out.

        Only its own rules' situations are owed, since a common rule knows of no environment.
        """
        none_owed = self.file("about.toml").get("may_not_arise", False)
        own = [
            {"owed": not entry.get("may_not_arise", none_owed)} | entry
            for entries in self._own_entries.values()
            for entry in entries
        ]
        common = _read(ROOT / "common" / "rules.toml")["rule"]
        return [*(entry | {"owed": False} for entry in common), *own]

    def _entries(self) -> list[dict[str, Any]]:
        entries = self.written_rules
        entries += [
            {
                "name": f"case.{name}",
                "level": "exact",
                "topic": "reward",  # a case pins the return, so it depends on every topic
                "statement": case["statement"],
                "aspect": self.file("about.toml").get("cases_aspect"),
                "needs": self.file("about.toml").get("cases_need", ["*"]),
                "requires": [
                    *self.file("about.toml").get("cases_require", ()),
                    *case.get("requires", ()),
                ],
                "departure": case.get("departure"),
            }
            for name, case in self.cases.items()
        ]
        return entries

    def configure(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The whole configuration: `given` over the defaults, checked against every limit."""
        for name in given:
            if name not in self.parameters:
                hint = did_you_mean(str(name), self.parameters)
                raise InputError(f"{self.title} has no parameter {name!r}.{hint}")
        config = {
            name: parameter.accept(given.get(name, parameter.default))
            for name, parameter in self.parameters.items()
        }
        flat = dict(config)
        for name, parameter in self.parameters.items():
            if parameter.type == "range":
                flat[f"{name}_lo"], flat[f"{name}_hi"] = config[name]
        self.require_joint_limits(flat)
        return config

    def require_joint_limits(self, numbers: Mapping[str, Any]) -> None:
        """Raise `InputError` unless the parameters' `numbers` go together."""
        for limit in self.joint_limits.values():
            values = {name: numbers[name] for name in limit.arguments}
            if not limit.on_numbers(**values):
                found = ", ".join(f"{name}={value}" for name, value in values.items())
                raise InputError(f"{limit.meaning} Got {found}.")


class VectorSpec(Spec):
    """A spec with the vector rules, whose other rules judge one lane."""

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorSpec, (self.name, self.folder, self.added)

    def _entries(self) -> list[dict[str, Any]]:
        vector = self.vector_file

        def for_a_lane(entry: dict[str, Any]) -> dict[str, Any]:
            requires = list(entry.get("requires", ()))
            if entry["name"] in vector["also_for_lanes"]:
                requires = [feature for feature in requires if feature != "python"]
            if entry["name"] in vector["single_only"]:
                requires.append(SINGLE_ENV)
            if entry["name"] in vector["need_both_flags"]:
                requires.append("both-flags")
            return entry | {"requires": requires}

        return [*map(for_a_lane, super()._entries()), *spell_out(vector, {})]


@cache
def load(name: str) -> Spec:
    """The shipped specification called `name`, which is one of `NAMES`."""
    if name not in NAMES:
        raise InputError(f"There is no spec {name!r}. Choose from {', '.join(NAMES)}.")
    return Spec(name)


def schema(name: str) -> Any:
    """The JSON Schema `schemas/NAME.schema.json`."""
    return _read(ROOT / "schemas" / f"{name}.schema.json")


def format_of(name: str) -> str:
    """What a file with this schema gives as its `format`, such as `flightspec.record.v1`."""
    return str(schema(name)["properties"]["format"]["const"])


@cache
def _read(path: Path) -> Any:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return " ".join(text.split())
    return tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)


_exists = cache(Path.exists)
