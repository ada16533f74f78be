"""Work out which parts of our source some other parts need."""

import ast
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from flightspec.conformance.grading.handout.source import Module, Part


class Withheld(Exception):
    """Something that students must not have would be needed. The message says by what way."""


@dataclass(frozen=True)
class Reach:
    """The parts that are needed so far.

    A part is needed when a needed one names it. A method is needed when its class is and its name
    is used anywhere. In a module that is used whole, as a file of probes is, a definition is needed
    when its name is used as a string.
    """

    modules: Mapping[str, Module]
    is_withheld: Callable[[Part], bool]
    registrations: Collection[Part]
    """Statements that are needed only when asked for, though they have an effect."""
    parts: dict[Part, Part | None] = field(default_factory=dict)
    """Each with the one that needs it."""
    imported: set[str] = field(default_factory=set)
    """The modules that must exist, if only empty."""
    strings: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    _waiting: dict[Part, Part] = field(default_factory=dict)
    """Those that a word would make needed, each with its class or its module's user."""

    def plus(self, roots: Iterable[Part]) -> "Reach":
        """This and all that `roots` need. Raises `Withheld` if students cannot have that."""
        grown = replace(
            self,
            parts=dict(self.parts),
            imported=set(self.imported),
            strings=set(self.strings),
            attributes=set(self.attributes),
            _waiting=dict(self._waiting),
        )
        queue: list[tuple[Part, Part | None]] = [(root, None) for root in roots]
        while queue:
            for part, user in queue:  # it grows as it goes
                if part not in grown.parts:
                    queue += [(needed, part) for needed in grown._add(part, user)]
            queue = [(p, user) for p, user in grown._waiting.items() if grown._is_named(p, user)]
        return grown

    def _is_named(self, part: Part, user: Part) -> bool:
        used = not self.strings.isdisjoint(part.names)
        used |= part in user.methods and part.names[0] in self.attributes | user.globals
        return used and part not in self.parts

    def _add(self, part: Part, user: Part | None) -> Iterator[Part]:
        self.parts[part], module = user, part.module
        if self.is_withheld(part):
            raise Withheld(" needs ".join(reversed(list(self._way_to(part)))))
        self.imported.add(module.name)
        self.strings.update(part.strings)
        self.attributes.update(part.attributes)
        self._waiting.update(dict.fromkeys(part.methods, part))
        if not part.is_import:
            yield from self._effects(module)
        for name in sorted(part.globals):
            for definition in module.defining(name):
                yield definition
                if used := self._module_bound_by(definition.node):
                    yield from self._use(used, name, part)
        for node in part.nodes:
            if isinstance(node, ast.ImportFrom) and node.module in self.modules:
                yield from self._import(node, part)
        for text in sorted(part.strings):
            beside = f"{module.name.rpartition('.')[0]}.{text.removesuffix('.py')}"
            if text.endswith(".py") and beside in self.modules:
                yield from self._use_whole(self.modules[beside], part)

    def _import(self, node: ast.ImportFrom, part: Part) -> Iterator[Part]:
        source = self.modules[str(node.module)]
        self.imported.add(source.name)
        for alias in node.names:
            if (inner := self.modules.get(f"{source.name}.{alias.name}")) is None:
                yield from source.defining(alias.name)
                continue
            self.imported.add(inner.name)
            if not part.is_import:
                yield from self._use(inner, alias.asname or alias.name, part)

    def _module_bound_by(self, node: ast.stmt) -> Module | None:
        if isinstance(node, ast.ImportFrom):
            return self.modules.get(f"{node.module}.{node.names[0].name}")
        return None

    def _use(self, module: Module, name: str, part: Part) -> Iterator[Part]:
        """What `part` takes from a module that it knows as `name`."""
        uses = Counter(node.id for node in part.nodes if isinstance(node, ast.Name))[name]
        for node in part.nodes:
            match node:
                case ast.Attribute(ast.Name(holder), attribute) if holder == name:
                    found = module.defining(attribute)
                    uses -= bool(found)
                    yield from found
        if uses:
            yield from self._use_whole(module, part)

    def _use_whole(self, module: Module, user: Part) -> Iterator[Part]:
        self.imported.add(module.name)
        self._waiting.update({part: user for part in module.parts if not part.is_import})
        return self._effects(module)

    def _effects(self, module: Module) -> Iterator[Part]:
        return (p for p in module.parts if p.is_effect and p not in self.registrations)

    def _way_to(self, part: Part | None) -> Iterator[str]:
        while part:
            if not part.is_import:
                yield str(part)
            part = self.parts[part]
