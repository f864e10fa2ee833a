"""Signing in, with a real issuer, the official TypeScript client and Chromium."""

import json
import subprocess
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from harness import (
    GARDEN,
    HERE,
    Config,
    Gateway,
    free_port,
    process,
    program,
    run,
    server,
    site_entry,
    static_site,
)

TOKEN = "a-token-for-these-tests-only"
# Each of these characters is escaped in a Basic password.
CLIENT_SECRET = "a secret+for/these~tests:only%"
CLIENT_ID = "6e74172b-be56-4843-9ff4-e66a39bb12e3"
PICTURE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><rect width="40" height="30"/></svg>'
)
PRIVATE = "/posts/vault/plans"


@contextmanager
def issuer(folder, **plan):
    """Its URL, which for a browser is another site than the gateway's. `plan` has its `clients`, and the `audience`
    of its tokens unless that is the resource asked for. It names itself with a last slash, as Auth0 does."""
    port = free_port()
    url = f"http://localhost:{port}"
    plan |= {"issuer": f"{url}/", "groups": {"engineer": ["engineering"], "guest": ["guests"]}}
    with server([program("node"), HERE / "issuer.js", json.dumps(plan)], port, folder):
        yield url


def hub(folder, access):
    """The public site `garden` and the private folder `vault`, after the tables in `access`."""
    (folder / "vault").mkdir(exist_ok=True)
    (folder / "vault/plans.md").write_text("# Secret plans\n\n![The layout](layout.svg)\n")
    (folder / "vault/layout.svg").write_text(PICTURE)
    vault = site_entry("vault", path=folder / "vault") + 'allow = ["engineering"]\n'
    return Config(folder, access + GARDEN + vault)


def log_in(page, login):
    page.get_by_label("Login").fill(login)
    page.get_by_role("button", name="Go on").click()


@pytest.mark.parametrize(("endpoint", "mode"), [("/mcp", "auto"), ("/sites/vault/mcp", "legacy")])
@pytest.mark.parametrize("audience", ["the hub's URL", "each endpoint's URL", "a client id"])
def test_the_typescript_client_completes_oauth(browser, tmp_path, audience, endpoint, mode):
    port = free_port()
    base = f"http://127.0.0.1:{port}"
    listed, resource, aud = {
        "the hub's URL": (base, base, base),
        "each endpoint's URL": ([f"{base}/mcp", f"{base}/sites/vault/mcp"], base + endpoint, base + endpoint),
        "a client id": (CLIENT_ID, base + endpoint, CLIENT_ID),
    }[audience]
    (tmp_path / "callback.html").write_text("Signed in")
    with (
        issuer(tmp_path, audience=CLIENT_ID if aud == CLIENT_ID else None) as url,
        static_site(tmp_path) as app,
        browser.new_context() as context,
    ):
        oauth = f'[auth.oauth]\nissuer = "{url}"\naudience = {json.dumps(listed)}\nscopes = ["kb:read"]\n'
        script, callback = HERE / "clients/typescript_oauth.js", f"{app.url}/callback.html"
        command = [program("timeout"), "120", program("node"), script, base + endpoint, callback, mode]
        with (
            Gateway.of(hub(tmp_path, oauth), port=port),
            process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client,
        ):
            address = client.stdout.readline().strip()
            asked = parse_qs(urlsplit(address).query)
            assert [value.rstrip("/") for value in asked["resource"]] == [resource]
            assert "kb:read" in asked["scope"][0].split()
            page = context.new_page()
            page.goto(address)
            log_in(page, "engineer")
            page.wait_for_url(f"{callback}?*")
            report = json.loads(client.communicate(page.url + "\n")[0])
    assert report["claims"]["aud"].rstrip("/") == aud
    assert any(uri.startswith("pdc://vault/") and "plans" in uri for uri in report["uris"])
    assert any(uri.startswith("pdc://garden/") for uri in report["uris"]) == (endpoint == "/mcp")


@contextmanager
def team(folder, *, anonymous=False, secret=CLIENT_SECRET, certificate=None):
    """A gateway with an issuer and a token. Without `secret`, it is a public client."""
    port = free_port()
    base = f"{'https' if certificate else 'http'}://127.0.0.1:{port}"
    client = {"client_id": "hub", "redirect_uris": [f"{base}/sign-in/callback"]}
    client |= {"client_secret": secret} if secret else {"token_endpoint_auth_method": "none"}
    with issuer(folder, clients=[client]) as url:
        access = (
            (f'[http.tls]\ncert = "{certificate.cert}"\nkey = "{certificate.key}"\n' if certificate else "")
            + f"[auth]\nanonymous = {json.dumps(anonymous)}\n"
            + f'[auth.oauth]\nissuer = "{url}"\naudience = "{base}"\nclient_id = "hub"\n'
            + (f'client_secret = "{secret}"\n' if secret else "")
            + f'[[clients]]\nname = "member"\ntoken = "{TOKEN}"\ngroups = ["engineering"]\n'
        )
        config = hub(folder, access)
        with Gateway.of(config, port=port, tls=certificate and certificate.trust) as gateway:
            yield gateway, config


def read_and_sign_out(page, gateway, name):
    expect(page).to_have_url(gateway.base + PRIVATE)
    expect(page.get_by_role("heading", level=1)).to_have_text("Secret plans")
    expect(page.get_by_role("banner")).to_contain_text(name)
    picture = page.get_by_role("img", name="The layout")
    expect(picture).to_have_js_property("naturalWidth", 40)
    address = picture.evaluate("picture => picture.src")
    with page.expect_response(address) as answer:
        page.reload()
    assert answer.value.headers["cache-control"] == "private, no-store"
    [cookie] = [cookie for cookie in page.context.cookies(gateway.base) if "pdc" in cookie["name"]]
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["secure"]) == (True, "Lax", bool(gateway.tls))

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_contain_text("You have signed out")
    page.go_back()
    expect(page).to_have_url(gateway.base + PRIVATE)
    assert "Secret plans" not in page.content()
    assert page.goto(address).status in (401, 404)


@pytest.mark.parametrize("kind", ["closed", "open, as a public client", "over TLS"])
def test_a_member_signs_in_at_the_issuer_reads_and_signs_out(browser, tmp_path, certificate, kind):
    options = {
        "closed": {},
        "open, as a public client": {"anonymous": True, "secret": None},
        "over TLS": {"certificate": certificate},
    }[kind]
    with (
        team(tmp_path, **options) as (gateway, _),
        browser.new_context(ignore_https_errors=True) as context,
    ):
        page = context.new_page()
        assert page.goto(gateway.base + PRIVATE).status == (404 if "anonymous" in options else 401)
        if "anonymous" in options:
            page.get_by_role("main").get_by_role("link", name="sign in").click()
        page.get_by_role("link", name="Sign in with localhost").click()
        log_in(page, "stranger")
        expect(page.get_by_role("alert")).to_contain_text("access_denied")
        page.get_by_role("link", name="Sign in with localhost").click()
        log_in(page, "engineer")
        read_and_sign_out(page, gateway, "The engineer")


def test_a_member_of_another_group_finds_no_such_page(browser, tmp_path):
    with team(tmp_path) as (gateway, _), browser.new_context() as context:
        page = context.new_page()
        page.goto(gateway.base + PRIVATE)
        page.get_by_role("link", name="Sign in with localhost").click()
        log_in(page, "guest")
        expect(page.get_by_role("heading", level=1)).to_have_text("There is no such page")
        expect(page.get_by_role("banner")).to_contain_text("The guest")


def test_a_member_signs_in_with_a_token_and_no_javascript(browser, tmp_path):
    with team(tmp_path) as (gateway, _), browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(gateway.base + PRIVATE)
        page.get_by_label("Token").fill("a-wrong-one")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("the token is not known")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        read_and_sign_out(page, gateway, "member")


def test_a_scripted_browser_can_still_give_a_password(browser, tmp_path):
    password = {"username": "anyone", "password": TOKEN}
    with team(tmp_path) as (gateway, _), browser.new_context(http_credentials=password) as context:
        page = context.new_page()
        page.goto(f"{gateway.base}/sign-in?basic")
        assert ("YOUR_TOKEN" in page.content(), TOKEN in page.content()) == (True, False)
        page.get_by_role("link", name="Secret plans").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Secret plans")


def test_another_origin_cannot_sign_a_visitor_in(browser, tmp_path):
    with team(tmp_path) as (gateway, _), static_site(tmp_path) as other, browser.new_context() as context:
        fields = f'<input name="token" value="{TOKEN}"><button>Send</button>'
        (tmp_path / "form.html").write_text(
            f'<form method="post" action="{gateway.base}/sign-in">{fields}</form>'
        )
        page = context.new_page()
        page.goto(f"{other.url}/form.html")
        page.get_by_role("button").click()
        expect(page.get_by_role("main")).to_contain_text("sent from another site")
        assert context.cookies() == []


def test_check_tries_the_client_secret(tmp_path):
    with team(tmp_path) as (_, config):
        found = json.loads(run(config.command("check", "--json"), tmp_path))["oauth"]
        assert (found["keys"], found["errors"], found["warnings"], found["issuer"][-1]) == (1, [], [], "/")
        wrong = {"PDC_GATEWAY__AUTH__OAUTH__CLIENT_SECRET": "wrong"}
        assert "refuses `client_id` or `client_secret`" in run(
            config.command("check"), tmp_path, status=1, **wrong
        )
