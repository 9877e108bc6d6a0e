"""The framing of an inference request and its reply: JSON, then the binary tensors."""

import zlib

import orjson
from fastapi import Response
from pydantic import ValidationError

from app.api.http.bodies import parse_json
from app.api.http.problems import invalid_request
from app.api.http.replies import BytesResponse
from app.errors import Malformed, WrongMediaType
from app.serving.rows import RowReader
from app.serving.served import ServedModel, unseen_warnings
from app.serving.tensors import InferenceRequest, read_inputs, write_output
from models.core.contract import Json
from models.core.data.table import Table
from models.core.messages import hint, shown
from models.core.problems import TooLarge

_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


def read_inference(
    reader: RowReader, encoding: bytes, json_size: bytes | None, max_bytes: int, body: bytes
) -> tuple[InferenceRequest, Table]:
    view = memoryview(body if encoding == b"identity" else _unpack(body, encoding, max_bytes))
    if json_size is not None and not (json_size[:20].isdigit() and len(json_size) <= 20):
        raise Malformed("invalid_tensor", "Inference-Header-Content-Length must be a number.")
    end = len(view) if json_size is None else int(json_size)
    try:
        asked = InferenceRequest.model_validate(parse_json(view[:end]))
    except ValidationError as error:
        raise invalid_request(error.errors()) from None
    table = read_inputs(reader, asked.inputs, view[end:])
    asked.inputs = []  # They are in the table now, and need not come back from a child process.
    return asked, table


def _unpack(body: bytes, encoding: bytes, max_bytes: int) -> bytes:
    if encoding not in (b"gzip", b"deflate"):
        raise WrongMediaType("unsupported_media_type", "Content-Encoding may be gzip or deflate.")
    try:
        unpacked = zlib.decompressobj(_ZLIB_OR_GZIP).decompress(body, max_bytes + 1)
    except zlib.error:
        raise Malformed("invalid_tensor", "The body is not what Content-Encoding says.") from None
    if len(unpacked) > max_bytes:
        raise TooLarge("request_too_large", f"The body unpacks to over {max_bytes:,} bytes.")
    return unpacked


def inference_reply(served: ServedModel, asked: InferenceRequest, table: Table) -> Response:
    answers = served.answer(table)
    arrays = served.outputs.as_tensors(answers.predictions)
    all_binary = bool(asked.parameters and asked.parameters.binary_data_output)
    wanted = {
        output.name: output.parameters.binary_data if output.parameters else None
        for output in asked.outputs or ()
    }
    tensors, chunks = [], []
    for name, binary in (wanted or dict.fromkeys(arrays)).items():
        if name not in arrays:
            message = f"The model has no output {shown(name)}. {hint(name, list(arrays))}"
            raise Malformed("invalid_tensor", message)
        tensor, data = write_output(
            name, arrays[name], binary=all_binary if binary is None else binary
        )
        tensors.append(tensor)
        chunks.append(data)
    reply: Json = {"model_name": served.stored.name, "model_version": str(served.stored.version)}
    if asked.id is not None:
        reply["id"] = asked.id
    if answers.unseen:
        reply["parameters"] = {"warnings": " ".join(w["message"] for w in unseen_warnings(answers))}
    head = orjson.dumps(reply | {"outputs": tensors}, option=orjson.OPT_SERIALIZE_NUMPY)
    if not any(chunks):
        return BytesResponse(head)
    headers = [
        (b"content-type", b"application/octet-stream"),
        (b"inference-header-content-length", b"%d" % len(head)),
    ]
    return BytesResponse(b"".join([head, *chunks]), headers)
