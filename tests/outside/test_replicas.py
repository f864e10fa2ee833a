"""Two replicas behind nginx, set up by examples/deploy/nginx.conf, sharing quotas through Redis."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from harness import (
    GARDEN,
    ROOT,
    SAMPLES,
    Config,
    Gateway,
    eventually,
    free_port,
    program,
    replaced,
    server,
    site_entry,
)
from wire import OLDER, STATELESS, Http

BURST = 200
REDIS_AWAY = "rate_limit.redis cannot be used"
REDIS_BACK = "shared through Redis again"
POST = (SAMPLES / "garden/api/posts/compost-basics.md").read_text(encoding="utf-8")

# Next to nothing is earned back while a test runs, so a client's quota is its burst.
REPLICA = """
[http]
public_url = "{url}"
trusted_proxies = ["127.0.0.1/32"]

[auth]
anonymous = true

[rate_limit]
per_minute = 1
burst = {burst}
redis = "redis://127.0.0.1:{redis_port}"

[[clients]]
name = "first"
token = "token-of-first"

[[clients]]
name = "second"
token = "token-of-second"

[[clients]]
name = "busy"
token = "token-of-busy"
rate_limit = {{ per_minute = 1000000, burst = 1000000 }}
"""

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    log_format replica $upstream_addr;
    access_log replicas.log replica;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    include hub.conf;
}
"""


class Cluster:
    def __init__(self, stack, folder, certificate):
        self.stack, self.folder, self.certificate = stack, folder, certificate
        self.redis_port = free_port()
        self.start_redis()
        port = free_port()
        self.url = f"https://127.0.0.1:{port}"
        text = REPLICA.format(url=self.url, burst=BURST, redis_port=self.redis_port) + GARDEN
        self.configs = [Config(folder / name, text) for name in ["one", "two"]]
        self.replicas = [stack.enter_context(Gateway.of(config, port=free_port())) for config in self.configs]
        self.addresses = [replica.base.removeprefix("http://") for replica in self.replicas]
        self.start_nginx(port)

    def start_redis(self):
        command = [
            program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.redis_port),
            "--save",
            "",
        ]
        self.redis = self.stack.enter_context(server(command, self.redis_port, self.folder))

    def start_nginx(self, port):
        ours = {
            "127.0.0.1:8080": self.addresses[0],
            "127.0.0.1:8081": self.addresses[1],
            "listen 443": f"listen 127.0.0.1:{port}",
            "/etc/ssl/certs/hub.example.pem": self.certificate.cert,
            "/etc/ssl/private/hub.example.key": self.certificate.key,
        }
        (self.folder / "hub.conf").write_text(
            replaced((ROOT / "examples/deploy/nginx.conf").read_text(), ours)
        )
        (self.folder / "nginx.conf").write_text(NGINX)
        command = [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        self.stack.enter_context(server(command, port, self.folder))

    def client(self, name=None, version=STATELESS, **options):
        token = name and f"token-of-{name}"
        return Http(f"{self.url}/mcp", version, tls=self.certificate.trust, token=token, **options)

    def answered_by(self):
        """For each request so far, the last replica that nginx tried."""
        return [line.split(", ")[-1] for line in (self.folder / "replicas.log").read_text().splitlines()]


@pytest.fixture
def cluster(certificate, tmp_path):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path, certificate)


def admitted(client, requests=3 * BURST):
    def status(_):
        with client.post(client.message("tools/list")) as response:
            response.read()
        assert response.status == 200 or (response.status == 429 and int(response.headers["Retry-After"]) > 0)
        return response.status

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(status, range(requests))).count(200)


@contextmanager
def steady_load(cluster):
    """Four clients read a post until the block ends; one wrong or lost answer fails the test.

    Gives a function that waits until each replica has answered some more of them.
    """
    stop = threading.Event()

    def keep_reading(version):
        client = cluster.client("busy", version)
        while not stop.is_set():
            assert client.text("garden__get_post", slug="compost-basics") == POST

    def both_answer():
        start = len(cluster.answered_by())

        def enough():
            for reader in readers:
                if reader.done():
                    reader.result()
            recent = cluster.answered_by()[start:]
            return all(recent.count(address) >= 50 for address in cluster.addresses)

        eventually(enough, "answers from both replicas")

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(keep_reading, version) for version in [OLDER[-1], STATELESS] * 2]
        try:
            both_answer()
            yield both_answer
        finally:
            stop.set()
        for reader in readers:
            reader.result()


def test_replicas_admit_one_quota(cluster):
    assert admitted(cluster.client("first")) == pytest.approx(BURST, rel=0.05)
    # Each was asked for more than the whole quota, so counting alone would have admitted twice as many.
    assert all(cluster.answered_by().count(address) > BURST for address in cluster.addresses)
    assert admitted(cluster.client("second"), 10) == 10


def test_anonymous_callers_are_told_apart_by_the_address_that_nginx_saw(cluster):
    assert admitted(cluster.client(source="127.0.0.2")) == pytest.approx(BURST, rel=0.05)
    claiming = cluster.client(source="127.0.0.2", headers={"X-Forwarded-For": "127.0.0.4"})
    assert admitted(claiming, BURST) <= 0.05 * BURST
    assert admitted(cluster.client(source="127.0.0.3"), 10) == 10


def test_replicas_keep_serving_without_redis_and_return_to_it(cluster):
    with steady_load(cluster) as both_answer:
        cluster.redis.kill()
        cluster.redis.wait()
        both_answer()
    assert admitted(cluster.client("first")) == pytest.approx(2 * BURST, rel=0.05)
    assert [replica.log().count(REDIS_AWAY) for replica in cluster.replicas] == [1, 1]

    cluster.start_redis()
    for replica in cluster.replicas:
        replica.wait_for_log(REDIS_BACK)
    assert admitted(cluster.client("second")) == pytest.approx(BURST, rel=0.05)


def test_a_rolling_restart_loses_no_request(cluster):
    with steady_load(cluster) as both_answer:
        for replica in cluster.replicas * 3:
            replica.restart()
            both_answer()


@pytest.mark.parametrize("version", [OLDER[-1], STATELESS])
def test_notifications_pass_through_nginx(cluster, version):
    with cluster.client("first", version).notifications() as notifications:
        for config in cluster.configs:
            config.add(site_entry("chaguan", path=SAMPLES / "chaguan"))
        assert "notifications/tools/list_changed" in (heard["method"] for heard in notifications)
