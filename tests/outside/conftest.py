import json
import socket
import ssl
from types import SimpleNamespace

import pytest
import trustme
from playwright.sync_api import sync_playwright

from harness import NO_QUOTA, Config, Gateway, data, program, site_entry, static_site


@pytest.fixture(scope="session")
def pdc_site():
    with static_site(data("pdc-site")) as site:
        yield site


@pytest.fixture(scope="session")
def pdc_index():
    return json.loads(data("pdc-site/api/index.json").read_bytes())


@pytest.fixture(scope="session")
def dead_address():
    """Bound and never listening: it refuses connections, and nothing else can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="session")
def hub_toml(pdc_site, dead_address):
    """The real PDC site as `blog` and as `mirror`, beside `dead`."""
    return (
        NO_QUOTA
        + site_entry("blog", url=pdc_site.url)
        + site_entry("dead", url=f"http://{dead_address}")
        + site_entry("mirror", url=pdc_site.url)
    )


@pytest.fixture(scope="session")
def hub(hub_toml, tmp_path_factory):
    """Shared by the tests that change nothing."""
    with Gateway.of(Config(tmp_path_factory.mktemp("hub"), hub_toml)) as gateway:
        yield gateway


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """For 127.0.0.1, from an authority that only the context `trust` and the file `ca` know."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    ca, cert, key = (folder / f"{name}.pem" for name in ["ca", "cert", "key"])
    authority.cert_pem.write_to_path(ca)
    issued.cert_chain_pems[0].write_to_path(cert)
    issued.private_key_pem.write_to_path(key)
    return SimpleNamespace(ca=ca, cert=cert, key=key, trust=ssl.create_default_context(cafile=ca))


@pytest.fixture(scope="module")
def browser():
    only_loopback = [
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"), args=only_loopback)
