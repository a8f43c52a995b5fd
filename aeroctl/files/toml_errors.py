"""Turns the errors of reading a TOML file into a cause and a remedy."""

import difflib
import re
from collections.abc import Iterator

import msgspec

_QUOTED_LENGTH = 60  # characters of a bad line that are shown, to keep the message short
_MIN_SIMILARITY = 0.55  # of an unknown key to a known one, from 0 to 1, for it to be suggested
_MIN_SIMILARITY_IF_MISPLACED = 0.8  # higher, because a key from another table is likelier moved


def explain_syntax_error(message: str, text: str) -> str:
    """Adds the bad line of `text`, and a remedy, to the parser's message."""
    number = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(number[1]) - 1].strip() if number else ""
    cause = f"{message} in {line[:_QUOTED_LENGTH]!r}" if line else message
    if re.search(r"\d,\d|;", line.partition("#")[0]):
        return f"{cause}; write decimal points, and commas only between a list's numbers"
    return f"{cause}; correct it"


def explain_validation_error(message: str, schema: type) -> str:
    """Rewords msgspec's message. For an unknown key, it suggests the key that was meant."""
    unknown = re.fullmatch(
        r"Object contains unknown field `(.*?)`(?: - at `\$\.(.*)`)?", message, re.DOTALL
    )
    if not unknown:
        return f"{message.replace('`$.', '`')}; {_remedy(message, schema)}"
    name, table = unknown[1], unknown[2] or ""
    place = f" in [{table}]" if table else ""
    return f"there is no key {name!r}{place}; {_suggestion(name.lower(), table, schema)}"


def _remedy(message: str, schema: type) -> str:
    """The choices of the key that the message names, or its `msgspec.Meta` description."""
    key = re.search(r"at `\$\.([\w.]+)", message)
    nodes = [
        node for name, node in _fields(msgspec.inspect.type_info(schema)) if key and name == key[1]
    ]
    for node in nodes:
        if isinstance(node, msgspec.inspect.Metadata) and node.extra_json_schema:
            return str(node.extra_json_schema["description"])
        if isinstance(node, msgspec.inspect.LiteralType) and "enum" in message:
            return f"give one of {', '.join(map(repr, node.values))}"
        nodes += getattr(node, "types", ()) or getattr(node, "item_types", ())
    return "correct the file"


def _suggestion(name: str, table: str, schema: type) -> str:
    keys = [key.rpartition(".")[::2] for key, _ in _fields(msgspec.inspect.type_info(schema))]
    siblings = [key for its_table, key in keys if its_table == table]
    other_tables = [
        f"[{its_table}]" if its_table else "the top"
        for its_table, key in keys
        if key == name and its_table != table
    ]
    cutoff = _MIN_SIMILARITY_IF_MISPLACED if other_tables else _MIN_SIMILARITY
    if similar := difflib.get_close_matches(name, siblings, 1, cutoff):
        return f"did you mean {similar[0]}?"
    if other_tables:
        return f"it belongs under {' or '.join(other_tables)}"
    return f"the keys there are {', '.join(siblings)}"


def _fields(
    node: msgspec.inspect.Type, prefix: str = ""
) -> Iterator[tuple[str, msgspec.inspect.Type]]:
    """Yields every key of a schema, such as "arm.upper.length", with its type."""
    for option in node.types if isinstance(node, msgspec.inspect.UnionType) else [node]:
        for field in option.fields if isinstance(option, msgspec.inspect.StructType) else []:
            yield prefix + field.name, field.type
            yield from _fields(field.type, f"{prefix}{field.name}.")
