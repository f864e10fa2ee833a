"""Both ways to install give a binary that works away from its source. Each compiles the crate."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, Config, program, run, site_entry
from wire import OLDER, Client

pytestmark = pytest.mark.timeout(1800)

# Shared with the checkout's own builds, so that dependencies are not compiled again.
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).absolute()


def cargo(*arguments, folder):
    variables = os.environ | {"CARGO_TARGET_DIR": str(TARGET)}
    command = [program("cargo"), *arguments]
    return subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.PIPE, check=True).stdout


def install(folder, *source):
    cargo("install", "--locked", "--debug", "--root", folder / "installed", *source, folder=folder)
    return folder / "installed/bin/pdc-gateway"


def call(command, folder, tool, **arguments):
    request = Client(OLDER[-1]).message("tools/call", name=tool, arguments=arguments)
    return json.loads(run(command, folder, stdin=json.dumps(request) + "\n"))["result"]["structuredContent"]


def check_works(installed, folder):
    hits = call([installed, "--demo"], folder, "search", query="compost")["results"]
    assert hits[0]["id"] == "garden/compost-basics"

    (folder / "notes").mkdir()
    (folder / "notes/kettle.md").write_text("# The kettle\n\nDescale it with vinegar.\n")
    config = Config(folder, site_entry("notes", path="notes"))
    hits = call([installed, "-c", config.path], folder, "search", query="vinegar")["results"]
    assert [hit["id"] for hit in hits] == ["notes/kettle"]


def test_from_the_package_archive(tmp_path):
    packages = json.loads(cargo("metadata", "--no-deps", "--format-version", "1", folder=ROOT))["packages"]
    [name] = [f"pdc-gateway-{package['version']}" for package in packages if package["name"] == "pdc-gateway"]
    cargo("package", "--locked", "--no-verify", "--allow-dirty", folder=ROOT)
    # With the archive's old file times, cargo would take the checkout's build for this one's.
    run([program("tar"), "-xzmf", TARGET / f"package/{name}.crate"], tmp_path)
    installed = install(tmp_path, "--path", tmp_path / name)
    shutil.rmtree(tmp_path / name)
    check_works(installed, tmp_path)


def test_from_a_git_url(tmp_path):
    commit = run([program("git"), "-C", ROOT, "rev-parse", "HEAD"], tmp_path).strip()
    check_works(install(tmp_path, "--git", ROOT.as_uri(), "--rev", commit, "pdc-gateway"), tmp_path)
