"""The framing of an inference request and its reply: JSON, then the binary tensors."""

from pydantic import ValidationError

from app.api.http.access import Headers
from app.api.http.bodies import parse_json
from app.api.http.problems import invalid_request
from app.api.reply_formats import Reply
from app.errors import Malformed
from app.serving.cell_warnings import cell_warnings
from app.serving.rows import RowReader
from app.serving.served import Answers, ServedModel
from app.serving.tensors import InferenceRequest, OutputTensor, json_ending_in_array, read_inputs
from models.core.contract import Json
from models.core.data.table import Table
from models.core.messages import hint, shown


def stated_json_size(headers: Headers) -> int | None:
    """How many of the body's bytes are JSON, if binary tensors follow them."""
    if (stated := headers.get(b"inference-header-content-length")) is None:
        return None
    if len(stated) > 20 or not stated.isdigit():
        raise Malformed("invalid_tensor", "Inference-Header-Content-Length must be a number.")
    return int(stated)


def read_inference(
    reader: RowReader, json_size: int | None, body: bytes
) -> tuple[InferenceRequest, Table]:
    view = memoryview(body)
    end = len(view) if json_size is None else json_size
    try:
        asked = InferenceRequest.model_validate(parse_json(view[:end]))
    except ValidationError as error:
        raise invalid_request(error.errors()) from None
    table = read_inputs(reader, asked.inputs, view[end:])
    asked.inputs = []  # They are in the table now, and need not come back from a child process.
    return asked, table


class InferenceReply(Reply):
    def __init__(self, served: ServedModel, asked: InferenceRequest) -> None:
        super().__init__(served)
        self._asked = asked
        self._outputs: dict[str, OutputTensor] = {}

    def _write(self, answers: Answers) -> int:
        arrays = self.served.outputs.as_tensors(answers.predictions)
        self._outputs = self._outputs or self._wanted_outputs(list(arrays))
        return sum(output.add(arrays[name]) for name, output in self._outputs.items())

    def _wanted_outputs(self, names: list[str]) -> dict[str, OutputTensor]:
        all_binary = bool(self._asked.parameters and self._asked.parameters.binary_data_output)
        wanted = {
            output.name: output.parameters.binary_data if output.parameters else None
            for output in self._asked.outputs or ()
        }
        for name in wanted:
            if name not in names:
                message = f"The model has no output {shown(name)}. {hint(name, names)}"
                raise Malformed("invalid_tensor", message)
        return {
            name: OutputTensor(name, is_binary=all_binary if binary is None else binary)
            for name, binary in (wanted or dict.fromkeys(names)).items()
        }

    def pieces(self) -> list[bytes]:
        stored = self.served.stored
        reply: Json = {"model_name": stored.name, "model_version": str(stored.version)}
        if self._asked.id is not None:
            reply["id"] = self._asked.id
        if self.odd_cells:
            warnings = cell_warnings(self.odd_cells)
            reply["parameters"] = {"warnings": " ".join(w["message"] for w in warnings)}
        outputs = self._outputs.values()
        head = json_ending_in_array(reply, "outputs", [output.json() for output in outputs])
        binary = [piece for output in outputs if output.is_binary for piece in output.data]
        if binary:
            self.headers = [
                (b"content-type", b"application/octet-stream"),
                (b"inference-header-content-length", b"%d" % sum(map(len, head))),
            ]
        return head + binary
