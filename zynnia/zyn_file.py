"""The .zyn file: a ZIP of one JSON manifest and NumPy arrays, with no pickle. See docs/file-format.md."""

from __future__ import annotations

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import numpy as np

from zynnia.errors import FileFormatError, InputError
from zynnia.files import replacing
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Grid, Node, Port
from zynnia.ir.scaling import Scaling
from zynnia.ir.tail import Step, Tail
from zynnia.pictures import Preprocess
from zynnia.tasks.kinds import KINDS

VERSION = 2
MANIFEST = "manifest.json"
MOST_BYTES = 1 << 30  # unpacked
# These classes' names and fields are the format: changing one needs a new version and a migration.
RECORDS = {
    kind.__name__: kind
    for kind in (
        *get_args(ops.Op),
        ops.Window,
        Graph,
        Grid,
        Node,
        Port,
        Scaling,
        Step,
        Tail,
        Preprocess,
        *KINDS.values(),
    )
}


def encode(item: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(item, np.ndarray):
        arrays.append(item)
        return {"array": len(arrays) - 1}
    if dataclasses.is_dataclass(item):
        fields = {field.name: encode(getattr(item, field.name), arrays) for field in dataclasses.fields(item)}
        return {"record": type(item).__name__, "fields": fields}
    if isinstance(item, Mapping):
        return {"map": {key: encode(value, arrays) for key, value in item.items()}}
    if isinstance(item, list | tuple):
        values = [encode(value, arrays) for value in item]
        return {"list": values} if isinstance(item, list) else values
    return item.item() if isinstance(item, np.generic) else item


def decode(item: Any, archive: zipfile.ZipFile) -> Any:
    match item:
        case {"array": number}:
            with archive.open(f"{number}.npy") as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        case {"record": kind, "fields": fields}:
            return RECORDS[kind](**decode({"map": fields}, archive))
        case {"map": entries}:
            return {key: decode(value, archive) for key, value in entries.items()}
        case {"list": values}:
            return [decode(value, archive) for value in values]
        case list():
            return tuple(decode(value, archive) for value in item)
    return item


def write(path: Path, contents: Mapping[str, Any]) -> None:
    arrays: list[np.ndarray] = []
    manifest = {"format": "zynnia", "version": VERSION, "contents": encode(contents, arrays)}
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(MANIFEST, "w") as member:
            member.write(json.dumps(manifest).encode())
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise FileFormatError(f"{path} unpacks to more than the limit of {MOST_BYTES >> 20} MB")
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"the checksum of {damaged} is wrong")
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["version"] > VERSION:
                raise FileFormatError(
                    f"{path} has format {manifest['version']}, and this release reads {VERSION}: upgrade zynnia"
                )
            return dict(decode(manifest["contents"], archive))
    except (
        InputError,  # a record refuses its fields
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
        MemoryError,  # an array's header asks for it
    ) as error:
        raise FileFormatError(f"{path} is not a .zyn file, or is damaged: {error}") from error
