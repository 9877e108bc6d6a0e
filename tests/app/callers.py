"""Callers that stall, wait or leave, which an HTTP client library will not do for us."""

import socket
from http.client import HTTPResponse

from prometheus_client.parser import text_string_to_metric_families


def send(server, method, path, body=b"", **headers):
    """A connection that has sent this request, and has read nothing."""
    fields = {"host": "localhost", "content_length": len(body), **headers}
    lines = (f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    connection.sendall(f"{method} {path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode() + body)
    return connection


def send_rows(server, model, body):
    path = f"/v1/models/{model}/predict"
    return send(server, "POST", path, body, content_type="application/json")


def reply_to(connection):
    """The reply, with its head read and its body still to come."""
    reply = HTTPResponse(connection)
    reply.begin()
    return reply


def half_an_upload(server, path="/v1/datasets"):
    """It has been admitted, and lacks four more bytes."""
    connection = send(server, "POST", path, content_length=8, expect="100-continue")
    assert b" 100 " in connection.recv(100)
    connection.sendall(b"a,b\n")
    return connection


def metric_samples(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return [sample for family in families for sample in family.samples]
