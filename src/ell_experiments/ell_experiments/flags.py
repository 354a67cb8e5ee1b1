"""Command-line flags, made from a settings class."""

from __future__ import annotations

import argparse
import difflib
import types
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from pydantic.fields import FieldInfo

from ell_core.config import Config
from ell_core.errors import ConfigError
from ell_core.files import read_yaml

C = TypeVar("C", bound=Config)
POSITIONAL = "source"
_METAVARS = {int: "N", float: "X", Path: "PATH"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message}: see {self.prog} --help")


def parse_flags(settings: type[C], command: str, arguments: Sequence[str]) -> C:
    """Flags win over `--config FILE`, which wins over the defaults."""
    parser = _Parser(
        prog=command,
        usage=f"{command}{' SOURCE' * (POSITIONAL in settings.model_fields)} [settings]",
        description=settings.__doc__,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("--config", type=Path, metavar="PATH", help="Settings as a YAML file.")
    for owner, names in _fields_by_owner(settings).items():
        group = parser.add_argument_group((owner.__doc__ or "").splitlines()[0].rstrip("."))
        for name in names:
            flag = name if name == POSITIONAL else _flag(name)
            group.add_argument(flag, **_options(name, settings.model_fields[name]))
    namespace, unknown = parser.parse_known_args(arguments)
    if unknown:
        flag = unknown[0].partition("=")[0]
        close = difflib.get_close_matches(flag, map(_flag, settings.model_fields), n=1)
        fix = f"did you mean {close[0]}?" if close else f"see {command} --help"
        raise ConfigError(f"unknown setting {flag}: {fix}")
    values = vars(namespace)
    from_file = read_yaml(values.pop("config")) if "config" in values else {}
    for name, field in settings.model_fields.items():
        if typing.get_origin(field.annotation) is tuple and isinstance(from_file.get(name), str):
            from_file[name] = [from_file[name]]  # `scene: house:1`, like the flag given once
    return settings.parse({**from_file, **values})


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _fields_by_owner(settings: type[Config]) -> dict[type, list[str]]:
    """Each field under the class that declares it, which groups the help by stage."""
    groups: dict[type, list[str]] = {owner: [] for owner in settings.__mro__}
    for name in settings.model_fields:
        owners = [c for c in settings.__mro__ if name in getattr(c, "model_fields", ())]
        groups[owners[-1]].append(name)
    return {owner: names for owner, names in groups.items() if names}


def _options(name: str, field: FieldInfo) -> dict[str, Any]:
    text = " ".join((field.description or "").split())
    default = field.default
    if field.is_required():
        text += " Required."
    elif default not in (None, (), "") and default is not False:
        text += (
            f" Default: {' '.join(map(str, default)) if isinstance(default, tuple) else default}."
        )
    options: dict[str, Any] = {"help": text.replace("%", "%%")}
    kind: Any = field.annotation
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        kind = typing.get_args(kind)[0]
    if name == POSITIONAL:
        return {**options, "nargs": "?", "metavar": "SOURCE"}
    if kind is bool:
        return {**options, "action": argparse.BooleanOptionalAction}
    if typing.get_origin(kind) is tuple:
        kind = typing.get_args(kind)[0]
        options.update(action="extend", nargs="*" if default else "+")  # none empties a default
    is_choice = typing.get_origin(kind) is typing.Literal
    options["metavar"] = (
        "|".join(typing.get_args(kind)) if is_choice else _METAVARS.get(kind, "NAME")
    )
    return options
