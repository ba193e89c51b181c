"""The messages, for both ends. docs/serving.md describes them."""

from __future__ import annotations

import base64
import hashlib
import json
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import fastjsonschema
import numpy as np

from zynnia.errors import InputError
from zynnia.hardware.devices import LANES
from zynnia.ir.graph import Graph

TOKEN_VARIABLE = "ZYNNIA_TOKEN"
JSON_LENGTH = "Inference-Header-Content-Length"
NETWORK_FILE = "file:1/model.zyn"
DIGEST_PREFIX = "sha256-"
MOST_NETWORK_BYTES = 32 << 20  # decoding takes five times this, and a board may have 512 MB
MOST_UPLOAD_FIELDS = 1000
DATATYPES = {
    name: np.dtype(code) for name, code in {"UINT8": "u1", "INT8": "i1", "INT16": "<i2", "FP32": "<f4"}.items()
}
NAMES = {dtype: name for name, dtype in DATATYPES.items()}

Message = dict[str, Any]
Validator = Callable[[Any], Message]


def record(*required: str, **fields: Any) -> Message:
    return {"type": "object", "required": list(required), "properties": fields}


def validator(schema: Message) -> Validator:
    # Not pydantic: PYNQ 3 breaks under its version 2, and PYNQ 4 needs that. Draft 4, where 1.0 is no integer.
    return fastjsonschema.compile(schema | {"$schema": "http://json-schema.org/draft-04/schema#"})


TEXT, FLAG, COUNT = {"type": "string"}, {"type": "boolean"}, {"type": "integer", "minimum": 0, "maximum": 2**32 - 1}
SETTINGS = record(binary_data_size=COUNT, binary_data=FLAG, binary_data_output=FLAG, quantised=FLAG, cycles=COUNT)
NAMED = {"name": TEXT, "parameters": SETTINGS | {"default": {}}}
SHAPE = {"type": "array", "items": COUNT, "maxItems": 8}
TENSOR = record("name", "shape", "datatype", **NAMED, shape=SHAPE, datatype={"enum": list(DATATYPES)})
HEAD = {"id": TEXT | {"default": ""}, "parameters": NAMED["parameters"]}
TENSORS, WANTED = ({"type": "array", "items": item} for item in (TENSOR, record("name", **NAMED)))
REQUEST = validator(record("inputs", **HEAD, inputs=TENSORS, outputs=WANTED))
RESPONSE = validator(record("outputs", **HEAD, outputs=TENSORS))
UPLOAD = validator(record(parameters={"type": "object", "additionalProperties": TEXT, "default": {}}))


def parse(validate: Validator, text: bytes) -> Message:
    try:
        return validate(json.loads(text))
    except fastjsonschema.JsonSchemaException as error:
        raise InputError(str(error).replace("data", "message", 1)) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the message is not JSON: {error}") from None


def upload_body(content: bytes) -> bytes:
    if len(content) > MOST_NETWORK_BYTES:
        raise InputError(
            f"the network has {len(content) >> 20} MB, and an upload may have {MOST_NETWORK_BYTES >> 20}: "
            "copy it to the board and run it there"
        )
    return json.dumps({"parameters": {NETWORK_FILE: base64.b64encode(content).decode()}}).encode()


def uploaded_file(body: bytes) -> bytes | None:
    """None if the request only asks for a network that is there already."""
    if sum(map(body.count, (b",", b"["))) > MOST_UPLOAD_FIELDS:  # base64 has neither
        raise InputError("the upload holds far more JSON than one file needs")
    files = [text for key, text in parse(UPLOAD, body or b"{}")["parameters"].items() if key.startswith("file:")]
    if len(files) > 1:
        raise InputError(f"an upload holds one file, as {NETWORK_FILE}")
    try:
        return base64.b64decode(files[0], validate=True) if files else None
    except ValueError as error:
        raise InputError(f"the file is not base64: {error}") from None


def content_name(content: bytes) -> str:
    """A name that can stand for no other network, whoever else uses the server."""
    return DIGEST_PREFIX + hashlib.sha256(content).hexdigest()


def engine_form(graph: Graph, tensor: str) -> tuple[np.dtype, tuple[int, ...]]:
    """The type and shape in which a quantised input travels: as a picture's bytes, if the engine reads it so."""
    (channels, height, width), bits = graph.shapes[tensor], graph.grids[tensor].bits
    if bits == 8 and channels <= LANES:
        return DATATYPES["UINT8"], (height, width, channels)
    return DATATYPES[f"INT{bits}"], (channels, height, width)


def choose_outputs(request: Message, outputs: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], set[str]]:
    """The outputs that a request wants, and the names of those that it wants in binary."""
    wanted = {item["name"]: item["parameters"] for item in request.get("outputs", [])} or {name: {} for name in outputs}
    if not wanted.keys() <= outputs.keys():
        raise InputError(f"the network's outputs are: {', '.join(outputs)}")
    usual = request["parameters"].get("binary_data_output")
    binary = {name for name, settings in wanted.items() if settings.get("binary_data", usual)}
    return {name: outputs[name] for name in wanted}, binary


def pack(
    message: Message, key: str, arrays: Mapping[str, np.ndarray], binary: Collection[str]
) -> tuple[bytes, dict[str, str]]:
    """A body and its headers: JSON, and then the bytes of the binary tensors."""
    tensors = [
        {"name": name, "shape": array.shape, "datatype": NAMES[array.dtype]}
        | ({"parameters": {"binary_data_size": array.nbytes}} if name in binary else {"data": array.ravel().tolist()})
        for name, array in arrays.items()
    ]
    text = json.dumps(message | {key: tensors}).encode()
    if not binary:
        return text, {"Content-Type": "application/json"}
    body = b"".join([text, *(array.tobytes() for name, array in arrays.items() if name in binary)])
    return body, {"Content-Type": "application/octet-stream", JSON_LENGTH: str(len(text))}


def json_length(headers: Mapping[str, str], size: int) -> int:
    stated = headers.get(JSON_LENGTH, str(size))
    if not (stated.isascii() and stated.isdigit() and len(stated) < 12 and int(stated) <= size):
        raise InputError(f"{JSON_LENGTH} must be a number of bytes within the body's {size}")
    return int(stated)


def from_json(tensor: Message) -> np.ndarray:
    dtype = DATATYPES[tensor["datatype"]]
    problem = InputError(f"{tensor['name']}: data must be a list of {tensor['datatype']} numbers")
    try:
        given = np.array(tensor.get("data"), np.float64)
    except (TypeError, ValueError, OverflowError):
        raise problem from None
    with np.errstate(all="ignore"):
        values = given.astype(dtype)
    if given.ndim == 0 or (dtype.kind != "f" and (values != given).any()):
        raise problem
    return values


def unpack(tensors: list[Message], binary: memoryview) -> dict[str, np.ndarray]:
    """The arrays, which share the body's memory."""
    arrays = {}
    for tensor in tensors:
        name, shape, dtype = tensor["name"], tensor["shape"], DATATYPES[tensor["datatype"]]
        count = math.prod(shape)
        if (size := tensor["parameters"].get("binary_data_size")) is None:
            values = from_json(tensor)
        elif size == count * dtype.itemsize <= len(binary):
            values, binary = np.frombuffer(binary[:size], dtype), binary[size:]
        else:
            raise InputError(
                f"{name}: its shape needs {count * dtype.itemsize} bytes, "
                f"binary_data_size is {size}, and {len(binary)} were sent"
            )
        if not 0 < count == values.size:
            raise InputError(f"{name}: {values.size} values do not make the shape {shape}")
        if name in arrays:
            raise InputError(f"{name} is given twice")
        arrays[name] = values.reshape(shape)
    if len(binary):
        raise InputError(f"{len(binary)} bytes at the end belong to no tensor")
    return arrays
