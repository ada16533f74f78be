"""Find and read `submission.yaml`."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from flightspec.conformance.core.archives import files_in
from flightspec.spec import InputError
from flightspec.spec.support.files import decode
from flightspec.spec.support.words import did_you_mean

# Notepad adds the last ending without showing it.
NAMES = ("submission.yaml", "submission.yml", "submission.yaml.txt")
RECORDED = ("algo", "notes")
KEYS = ("team", "policy_entry_point", "env_entry_point", "deterministic", "vecnormalize", *RECORDED)
MAX_BYTES = 64 * 2**10
MAX_TEAM = 100
MAX_FLAGS = 10
_NOTHING = ("", "~", "null", "none")
_YES, _NO = ("true", "yes", "on", "y", "1"), ("false", "no", "off", "n", "0")


@dataclass
class Manifest:
    folder: Path
    entries: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)

    @property
    def deterministic(self) -> bool:
        word = self.entries.get("deterministic", "true")
        if word.lower() not in (*_YES, *_NO):
            raise InputError(f"In {NAMES[0]}, `deterministic` is true or false, not {word!r:.60}.")
        return word.lower() in _YES


def is_manifest(path: Path) -> bool:
    return path.name.lower() in NAMES


def find_manifests(files: Path) -> list[Path]:
    return [path for path in files_in(files, *NAMES) if is_manifest(path)]


def read_manifest(files: Path) -> Manifest:
    """Read the manifest of the shallowest folder that has one."""
    found = find_manifests(files)
    nearest = [path for path in found if len(path.parts) == len(found[0].parts)]
    if len({path.parent for path in nearest}) > 1:
        listed = " and ".join(path.relative_to(files).as_posix() for path in nearest[:5])
        raise InputError(f"There are several manifests, {listed}. Hand in one.")
    path = min(nearest, key=lambda path: NAMES.index(path.name.lower()))
    manifest = Manifest(path.parent)
    text, pairs = _parse(path)
    if "\ufffd" in text:
        manifest.flags.append(f"{path.name} was not saved as UTF-8, so some letters were lost.")
    for key, value in pairs:
        _enter(manifest, key, value, text)
    del manifest.flags[MAX_FLAGS:]
    return manifest


def _parse(path: Path) -> tuple[str, list[tuple[yaml.Node, yaml.Node]]]:
    """The text and its nodes, in which `team: 007` stays as typed and a repeated key is seen."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MAX_BYTES // 2**10} KiB.")
    text = decode(path.read_bytes(), errors="replace").expandtabs(4).replace("\xa0", " ")
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = "Write `key: value`, and put quotes around a value with a colon or a symbol."
        raise InputError(f"{path.name}{line} is not YAML: {error.problem}. {advice}") from None
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        raise InputError(f"{path.name} is not YAML. Save it as plain text.") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path.name} must have lines such as `team: NAME`, with the space.")
    return text, root.value


def _enter(manifest: Manifest, key: yaml.Node, value: yaml.Node, text: str) -> None:
    def typed(node: yaml.Node) -> str:
        if isinstance(node, yaml.ScalarNode):
            return str(node.value).strip()
        return text[node.start_mark.index : node.end_mark.index].strip()

    name = typed(key).lower().replace("-", "_").replace(" ", "_")
    if name not in KEYS:
        hint = did_you_mean(name[:60], KEYS) or "".join(
            f" Did you mean {known!r}?" for known in KEYS if known.startswith(f"{name}_")
        )
        manifest.flags.append(
            f"The manifest's key {typed(key)!r:.60} is unknown, and unused.{hint}"
        )
    elif typed(value).lower() not in (_NOTHING[:1] if name == "team" else _NOTHING):
        entry = typed(value)[:MAX_TEAM] if name == "team" else typed(value)
        if manifest.entries.setdefault(name, entry) != entry and name not in RECORDED:
            line = key.start_mark.line + 1
            raise InputError(f"{NAMES[0]}, line {line}: `{name}` is given twice. Keep one.")
