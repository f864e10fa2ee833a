"""What the tests start: the gateway, static sites and other servers, all on loopback."""

import json
import os
import random
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from wire import Http, get

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SAMPLES = ROOT / "examples/sites"
PATIENCE = 120


def path_from(variable):
    path = os.environ.get(variable)
    if not path or not Path(path).exists():
        pytest.fail(f"{variable} must name something that exists; see tests/outside/README.md", pytrace=False)
    return Path(path).absolute()


def data(name):
    path = path_from("PDC_DATA_DIR") / name
    if not path.exists():
        pytest.fail(f"PDC_DATA_DIR lacks {name}", pytrace=False)
    return path


def program(name):
    return shutil.which(name) or pytest.fail(f"{name} is not on PATH; source .ci/tools.sh", pytrace=False)


def binary():
    return str(path_from("PDC_GATEWAY_BIN"))


def environment(folder, **more):
    """Ours, less whatever would configure the gateway or send it through a proxy."""
    unwanted = re.compile(r"PDC_GATEWAY__.*|SITE_URL|.*_proxy", re.IGNORECASE)
    kept = {name: value for name, value in os.environ.items() if not unwanted.fullmatch(name)}
    return kept | {"XDG_CACHE_HOME": str(folder / "cache"), "NO_COLOR": "1"} | more


def run(command, folder, *, stdin="", status=0, **variables):
    done = subprocess.run(
        command,
        input=stdin,
        cwd=folder,
        env=environment(folder, **variables),
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def replaced(text, replacements):
    """A shipped file with some of its values swapped, each of which has to be there."""
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


def free_port():
    """Below the ephemeral range, so that no outgoing connection takes it while its server restarts."""
    for port in random.sample(range(20_000, 30_000), 100):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    pytest.fail("no free port")


@contextmanager
def process(command, **options):
    with subprocess.Popen(command, **options) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def server(command, port, folder):
    def accepting():
        assert child.poll() is None, f"{command[0]} ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with process(command, cwd=folder, stdin=subprocess.DEVNULL) as child:
        eventually(accepting, command[0])
        yield child


@contextmanager
def static_site(folder, serves=lambda path: True):
    """Serves the files of `folder` that `serves` admits. The result has `url`, and the paths `asked` for."""

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def send_head(self):
            path = unquote(urlsplit(self.path).path)
            site.asked.append(path)
            return super().send_head() if serves(path) else self.send_error(404)

        def list_directory(self, path):
            self.send_error(404)

        def log_message(self, *arguments):
            pass

    class Site(ThreadingHTTPServer):
        request_queue_size = 128

    with Site(("127.0.0.1", 0), Handler) as site:
        site.url, site.asked = f"http://127.0.0.1:{site.server_port}", []
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


def site_entry(namespace, **keys):
    lines = (f"{key} = {json.dumps(str(value), ensure_ascii=False)}\n" for key, value in keys.items())
    return f'[[sites]]\nnamespace = "{namespace}"\n{"".join(lines)}'


GARDEN = site_entry("garden", path=SAMPLES / "garden")
NO_QUOTA = "[rate_limit]\nenabled = false\n"


class Config:
    def __init__(self, folder, text):
        folder.mkdir(exist_ok=True)
        self.folder, self.path = folder, folder / "sites.toml"
        self.path.write_text(text, encoding="utf-8")

    def add(self, text):
        draft = self.path.with_suffix(".new")
        draft.write_text(self.path.read_text(encoding="utf-8") + text, encoding="utf-8")
        draft.replace(self.path)

    def command(self, *arguments):
        return [binary(), "-c", str(self.path), *arguments]


class Gateway:
    """A gateway serving HTTP, ready when entered. `tls` is the context that trusts its certificate."""

    def __init__(self, command, folder, *, tls=None, **variables):
        self.command, self.folder, self.tls = command, folder, tls
        self.environment = environment(folder, **variables)

    @classmethod
    def of(cls, config, *arguments, port=0, tls=None):
        command = config.command("--transport", "http", "--listen", f"127.0.0.1:{port}", *arguments)
        return cls(command, config.folder, tls=tls)

    def __enter__(self):
        with (self.folder / "stderr").open("wb") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stderr=log
            )
        try:
            self.base = self.wait_for_log(r"listening on (https?://127\.0\.0\.1:\d+)/mcp")[1]
            self.url = f"{self.base}/mcp"
            eventually(lambda: get(f"{self.base}/readyz", self.tls).status == 200, "/readyz")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        # pytest shows this beside a failure.
        print(self.log()[-4000:])

    def restart(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log()
        self.__enter__()

    def log(self):
        return (self.folder / "stderr").read_text(encoding="utf-8", errors="replace")

    def wait_for_log(self, pattern):
        def logged():
            assert self.process.poll() is None, f"the gateway ended:\n{self.log()}"
            return re.search(pattern, self.log())

        return eventually(logged, f"a log line like {pattern}")

    def client(self, **options):
        return Http(self.url, tls=self.tls, **options)
