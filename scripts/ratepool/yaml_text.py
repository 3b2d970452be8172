"""YAML as it was typed: scalars stay text, so that 007, 1.10 and NO survive, and each keeps its line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ratepool.limits import MAX_CONFIG_DEPTH, MAX_CONFIG_VALUES
from ratepool.problems import InputError

Location = tuple[str | int, ...]
PLAIN_TAGS = {f"tag:yaml.org,2002:{tag}" for tag in ("str", "seq", "map", "int", "float", "bool")}
NOTHING = {"", "~", "null", "Null", "NULL"}


@dataclass
class Document:
    path: Path
    content: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def where(self, location: Location) -> str:
        """The file and the line of a value, or of the nearest block around it."""
        while location and location not in self.lines:
            location = location[:-1]
        return f"{self.path}, line {self.lines[location]}" if location else str(self.path)


def read_yaml(path: Path) -> Document:
    document = Document(path)
    try:
        root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_problem(path, error)) from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not plain text in UTF-8. Save it with that encoding.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    document.content = _convert(root, (), document) if root else None
    return document


def _syntax_problem(path: Path, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    begun = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    return (
        f"{path}, line {line}: this is not valid YAML: {error.problem}{begun}. "
        "Indent with spaces, and quote text that holds ': ' or starts with a symbol."
    )


def _convert(node: yaml.Node, location: Location, document: Document) -> Any:
    if len(location) > MAX_CONFIG_DEPTH or len(document.lines) > MAX_CONFIG_VALUES:
        raise InputError(f"{document.path} is too large or too deeply nested. Does an alias hold itself?")
    if node.tag not in PLAIN_TAGS:
        document.problems.append(f"{document.where(location)}: quote a value that starts with '!'.")
    if isinstance(node, yaml.ScalarNode):
        in_list = bool(location) and isinstance(location[-1], int)  # there, "null" may be a label
        return None if node.value in NOTHING and not node.style and not in_list else node.value
    if isinstance(node, yaml.SequenceNode):
        children = {position: (item, item) for position, item in enumerate(node.value)}
        return list(_convert_children(children, location, document).values())
    return _convert_children(_pairs(node, document), location, document)


def _convert_children(children: dict[Any, Any], location: Location, document: Document) -> dict[Any, Any]:
    converted = {}
    for key, (start, node) in children.items():
        document.lines[(*location, key)] = start.start_mark.line + 1
        converted[key] = _convert(node, (*location, key), document)
    return converted


def _pairs(node: yaml.Node, document: Document) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """A mapping's key and value nodes by key, with those that `<<` merges in. Earlier sources win."""
    pairs: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    sources, seen = [node], {id(node)}
    while sources:
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        merged = []
        for key, value in sources.pop(0).value:
            where = f"{document.path}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                document.problems.append(f"{where}: a key must be plain text.")
            elif key.value == "<<":
                blocks = value.value if isinstance(value, yaml.SequenceNode) else [value]
                merged += [block for block in blocks if isinstance(block, yaml.MappingNode)]
                if not all(isinstance(block, yaml.MappingNode) for block in blocks):
                    document.problems.append(f"{where}: '<<' takes the alias of a block of settings.")
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                document.problems.append(f"{where}: '{key.value}' is already set on line {first}.")
            else:
                own[key.value] = (key, value)
        pairs |= {name: pair for name, pair in own.items() if name not in pairs}
        sources[:0] = [block for block in merged if id(block) not in seen]
        seen.update(map(id, merged))
    return pairs
