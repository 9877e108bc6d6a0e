"""nginx and PgBouncer of our own, each in a temporary folder."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.harness.service import eventually, free_port

_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        {locations}
    }}
}}
"""
_PGBOUNCER = """
[databases]
{database} = host=127.0.0.1 port={postgres_port} user=tellwhy
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
; So that a client seldom gets the same connection twice running.
server_round_robin = 1
"""


def find_program(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


@contextmanager
def nginx(locations: str) -> Iterator[str]:
    """Yields its https address. Its certificate is self-signed."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="tellwhy-nginx-") as folder:
        sign = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
        files = "-keyout key.pem -out certificate.pem"
        subprocess.run(f"{sign} {files}".split(), cwd=folder, check=True, capture_output=True)
        config = Path(folder, "nginx.conf")
        config.write_text(_NGINX.format(port=port, locations=locations))
        with _listening(port, "nginx", "-e", "stderr", "-p", folder, "-c", str(config)):
            yield f"https://127.0.0.1:{port}"


@contextmanager
def pgbouncer(postgres_port: int, database: str) -> Iterator[str]:
    """Yields the address of that database, pooled in transaction mode."""
    port = free_port()
    with tempfile.NamedTemporaryFile("w", prefix="tellwhy-pgbouncer-") as config:
        config.write(_PGBOUNCER.format(port=port, postgres_port=postgres_port, database=database))
        config.flush()
        Path(config.name).chmod(0o644)
        # It refuses to run as root.
        user = ["--user=nobody"] if os.geteuid() == 0 else []
        with _listening(port, "pgbouncer", "--quiet", *user, config.name):
            yield f"postgresql://tellwhy@127.0.0.1:{port}/{database}"


@contextmanager
def _listening(port: int, program: str, *arguments: str) -> Iterator[None]:
    def is_open() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([find_program(program) or program, *arguments]) as process:
        try:
            eventually(lambda: process.poll() is not None or is_open())
            assert process.poll() is None, f"{program} did not start"
            yield
        finally:
            process.kill()
