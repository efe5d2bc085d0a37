"""Writes docs/reference.md from the verbs' flags and the settings' docstrings.

tools/run python -m tools.write_reference
"""

import json
import re
import textwrap
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from corrsurv_tf.cli.main import VERBS, flag_help, program
from corrsurv_tf.config.section import Section
from corrsurv_tf.config.study import Study

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
COMMAND = "tools/run python -m tools.write_reference"
_OPENING = f"""# Reference

<!-- Written from the code by: {COMMAND} -->

Every verb with its flags, then every [setting](#settings) of a study file. `corrsurv VERB`,
`tools/run VERB` and `bazel run //corrsurv_tf:VERB --` are the same program. `--noFLAG` turns a switch off.

## Verbs"""
_SETTINGS = """## Settings

A study file is YAML, and its paths count from its own folder.
`--set training.epochs=10` overrides any setting."""
_TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "mapping"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def reference() -> str:
    return "\n\n".join([_OPENING, *map(_verb, VERBS), _SETTINGS, *_sections(Study, "")]) + "\n"


def _verb(verb: str) -> str:
    module = program(verb)
    paragraphs = [
        f"```sh\n{textwrap.dedent(paragraph)}\n```" if paragraph.startswith(" ") else _plain(paragraph)
        for paragraph in str(module.__doc__).strip().split("\n\n")
    ]
    rows = [(f"`--{name}`", _plain(flag_help(module.FLAGS[name]))) for name in module.FLAGS]
    return "\n\n".join([f"### {verb}", *paragraphs, _table(("flag", "meaning"), rows)])


def _sections(section: type[Section], place: str) -> Iterator[str]:
    schemas, rows, below = section.model_json_schema()["properties"], [], []
    # A section's own keys say more than those that it shares with every table.
    for name in sorted(section.model_fields, key=lambda name: name not in section.__annotations__):
        field = section.model_fields[name]
        if not field.description:
            raise ValueError(
                f"{section.__name__}.{name} needs a docstring, which is its entry in {PAGE.name}."
            )
        kinds = (field.annotation, *typing.get_args(field.annotation))
        inner = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)), None)
        if inner:
            key = f"{place}.{name}".lstrip(".") + (".NAME" if typing.get_origin(kinds[0]) is dict else "")
            below += _sections(inner, key)
            value, default = f"[section](#{key.replace('.', '').lower()}-settings)", None
        else:
            value, default = _value(schemas[name]), schemas[name].get("default")
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
        rows.append((f"`{name}`", value, shown, field.description))
    heading = [f"### {place} settings"] if place else []
    bare = [f"A bare value stands for `{section.shorthand}`."] if section.shorthand else []
    yield from [*heading, *bare, _table(("key", "value", "default", "meaning"), rows), *below]


def _value(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return ", or ".join(_value(option) for option in schema["anyOf"] if option.get("type") != "null")
    if words := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return " or ".join(f"`{word}`" for word in words)
    if schema["type"] == "array":
        return "list"
    bounds = " and ".join(f"{sign} {schema[name]}" for name, sign in _BOUNDS.items() if name in schema)
    return f"{schema.get('format') or _TYPES.get(schema['type'], schema['type'])} {bounds}".strip()


def _plain(text: str) -> str:
    """Help for a terminal, kept from being read as Markdown."""
    return re.sub(r"[*<]", r"\\\g<0>", text)


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
