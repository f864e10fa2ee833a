"""nginx, as the host of the sites and as the limit of what HTTP can do here."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .process import Server, free_port

# nginx refuses a string of more than 4 KiB, and escaping can double one.
PIECE_BYTES = 2000


@contextmanager
def running(name: str, folder: Path, port: int, workers: int, http: bytes) -> Iterator[Server]:
    temporary = (f"{kind}_temp_path temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    head = f"""
        {"user root;" if os.geteuid() == 0 else ""}
        daemon off; pid {name}.pid; worker_processes {workers};
        events {{ worker_connections 16384; }}
        http {{ {" ".join(temporary)} keepalive_requests 1000000000;
    """
    config = folder / f"{name}.conf"
    config.write_bytes(head.encode() + http + b"}")
    with Server(name, ["nginx", "-e", "stderr", "-p", folder, "-c", config], port, folder) as server:
        server.wait_until_listening()
        yield server


@contextmanager
def repeating(folder: Path, workers: int, bodies: Sequence[bytes]) -> Iterator[Server]:
    """Answers `/N` with the Nth body, from memory. `geo` is the one place where `$` is not special."""
    port, constants, locations = free_port(), b"", b""
    for number, body in enumerate(bodies):
        names = b""
        for start in range(0, len(body), PIECE_BYTES):
            name = b"$body_%d_%d" % (number, start)
            piece = body[start : start + PIECE_BYTES].replace(b"\\", b"\\\\").replace(b'"', b'\\"')
            constants += b'geo %s { default "%s"; }\n' % (name, piece)
            names += name
        locations += b'location = /%d { return 200 "%s"; }\n' % (number, names)
    server = b"server { listen 127.0.0.1:%d reuseport; %s }" % (port, locations)
    http = b"access_log off; default_type application/json;" + constants + server
    with running("nginx", folder, port, workers, http) as nginx:
        yield nginx


class Hosts:
    """Sites, each the folder named after its loopback address."""

    def __init__(self, port: int, log: Path) -> None:
        self.port, self.log, self.read_to = port, log, 0

    def url(self, address: str) -> str:
        return f"http://{address}:{self.port}"

    def new_requests(self) -> list[tuple[str, int, str]]:
        """The address, status and path of each request since the last call."""
        with self.log.open("rb") as log:
            log.seek(self.read_to)
            lines = [line for line in log if line.endswith(b"\n")]
        self.read_to += sum(map(len, lines))
        fields = (line.decode().split() for line in lines)
        return [(address, int(status), path) for address, status, path in fields]


def address_of(site: int) -> str:
    """The gateway limits its fetches by host, so sites must not share one."""
    return f"127.1.{site // 250}.{site % 250 + 1}"


@contextmanager
def hosting(folder: Path, root: Path, addresses: Iterable[str]) -> Iterator[Hosts]:
    port = free_port()
    listens = "\n".join(f"listen {address}:{port};" for address in ["127.0.0.1", *addresses])
    http = f"""
        types {{ text/html html; text/markdown md; text/plain txt; application/json json; }}
        log_format short '$server_addr $status $request_uri';
        access_log requests.log short; log_not_found off;
        server {{ {listens} root "{root}/$server_addr"; }}
    """
    with running("sites", folder, port, 1, http.encode()):
        yield Hosts(port, folder / "requests.log")
