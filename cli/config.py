"""Option defaults from `[tool.humor-audit]` in the nearest `pyproject.toml`."""

import tomllib
from pathlib import Path
from typing import Any

import click

from humor_audit.errors import InputError


def project_defaults(group: click.Group) -> dict[str, Any]:
    """Click's default map. A key serves every command with that option; a table serves one command."""
    candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = next((candidate for candidate in candidates if candidate.is_file()), None)
    if path is None:
        return {}
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {}).get("humor-audit", {})
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    return _defaults(group, {}, settings, path)


def _options(command: click.Command) -> dict[str, click.Parameter]:
    return {
        flag.removeprefix("--"): option for option in command.params for flag in option.opts if "--" in flag
    }


def _known_keys(command: click.Command) -> set[str]:
    children = command.commands.values() if isinstance(command, click.Group) else ()
    return set(_options(command)).union(*map(_known_keys, children))


def _defaults(
    command: click.Command, inherited: dict[str, Any], own: dict[str, Any], path: Path
) -> dict[str, Any]:
    children = command.commands if isinstance(command, click.Group) else {}
    tables = {key: value for key, value in own.items() if key in children and isinstance(value, dict)}
    values = {key.replace("_", "-"): value for key, value in own.items() if key not in tables}
    if unknown := set(values) - _known_keys(command):
        raise InputError(f"{path}: [tool.humor-audit] sets {unknown.pop()!r}, which is no option there.")
    values = inherited | values
    defaults = {
        str(option.name): [values[key]] if option.multiple and isinstance(values[key], str) else values[key]
        for key, option in _options(command).items()
        if key in values
    }
    return defaults | {
        name: _defaults(child, values, tables.get(name, {}), path) for name, child in children.items()
    }
