"""TOML files of settings, and errors that point at the line to fix."""

import re
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import read_bytes

Model = TypeVar("Model", bound=BaseModel)
_MAX_BYTES = 2**20
_HINTS = {
    r"[“”‘’]": 'use plain quotes, "',
    r'"[^"]*\\': "write a path with / or between single quotes",
    "\N{NO-BREAK SPACE}": "the line holds a no-break space",
    r"=\s*\d+,\d+\s*$": "write numbers with a decimal point and no thousands separator",
    r"=\s*[A-Za-z]": "put text in quotes, and write true and false in lower case",
}


def _text(file: Path) -> str:
    try:
        return read_bytes(file, _MAX_BYTES).decode("utf-8-sig")
    except UnicodeError:
        raise InputError(f"{file}: not UTF-8 text; save it in that encoding") from None


def read_settings(file: Path) -> dict[str, Any]:
    lines = re.split(r"\r\n?|\n", _text(file))
    try:
        return _plain_keys(tomllib.loads("\n".join(lines)), file)
    except tomllib.TOMLDecodeError as error:
        line = lines[int(found[1]) - 1] if (found := re.search(r"line (\d+)", str(error))) else ""
        hints = [f"; {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, line.split("#")[0])]
        raise InputError(f"{file}: not valid TOML: {error}{''.join(hints[:1])}") from None


def _plain_keys(value: Any, file: Path) -> Any:
    """Keys in lower case, except the column names in a `select`. An unquoted 1.6 = ... means "1.6" = ..."""
    if isinstance(value, list):
        return [_plain_keys(item, file) for item in value]
    if not isinstance(value, dict):
        return value
    plain: dict[str, Any] = {}
    for key, item in value.items():
        name = key.lower().replace("-", "_")
        if name in plain:
            raise InputError(f"{file}: {name} is given twice")
        if name == "1" and isinstance(item, dict):
            plain |= {f"1.{tenths}": inner for tenths, inner in item.items()}
        else:
            plain[name] = item if name.endswith("select") else _plain_keys(item, file)
    return plain


def validated(model: type[Model], settings: dict[str, Any], file: Path, table: tuple[str, ...] = ()) -> Model:
    """One InputError lists every bad key."""
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        problems: dict[tuple[Any, ...], str] = {}
        for found in error.errors():
            keys, known = _locate(model, found["loc"])
            if found["type"] == "extra_forbidden":
                near = get_close_matches(keys[-1], known, 1)
                cause = "unknown key; " + (
                    f"is {near[0]!r} meant?" if near else f"the keys are {', '.join(known)}"
                )
            elif found["type"] == "missing" and isinstance(found["loc"][-1], str):
                cause = "required"
            else:
                cause = (
                    "too few values"
                    if found["type"] == "missing"
                    else found["msg"].removeprefix("Value error, ")
                )
                cause = cause[0].lower() + cause[1:]
                cause += "" if isinstance(found["input"], dict) else f" (given {str(found['input'])[:80]!r})"
            problems.setdefault(keys, f"{place(file, *table, *keys)}: {cause}")
        raise InputError(*problems.values()) from None


def _locate(model: type[BaseModel], location: tuple[Any, ...]) -> tuple[tuple[Any, ...], list[str]]:
    """The keys of an error's location, without the names of a union's branches, and the last table's own keys."""
    keys: list[Any] = []
    known: dict[str, Any] = {}
    table: type[BaseModel] | None = model
    for part in location:
        if table is None:
            break
        keys.append(part)
        if isinstance(part, str):
            known = {field.alias or name: field.annotation for name, field in table.model_fields.items()}
            table = next(_tables_in(known.get(part)), None)
    return tuple(keys), list(known)


def _tables_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _tables_in(inner)


def place(file: Path, *keys: Any) -> str:
    """The file, the line if the key can be found in it, and the key."""
    name = ".".join(str(key + 1) if isinstance(key, int) else key for key in keys)
    lines, number, repeats = _text(file).splitlines() if file.is_file() else [], 0, 1
    for index, key in enumerate(keys):
        if isinstance(key, str):
            following = keys[index + 1 : index + 2]
            repeats = following[0] + 1 if following and isinstance(following[0], int) else 1
            pattern = re.compile(rf"^[^#]*(?<![\w]){re.escape(key)}[\"']?\s*[=\].]", re.IGNORECASE)
            matches = [at for at, line in enumerate(lines, 1) if at >= number and pattern.search(line)]
            number = matches[min(repeats, len(matches)) - 1] if matches else number
    return ", ".join(filter(None, [str(file), f"line {number}" if number else "", name]))
