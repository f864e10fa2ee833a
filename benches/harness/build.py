"""Builds the gateway and installs the peers, all under Cargo's target folder."""

import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
PEERS = PROJECT / "benches/peers"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", PROJECT / "target")).resolve()


def release_binary(crate: Path, name: str, variable: str) -> Path:
    """The binary that the variable names, else a fresh build."""
    if given := os.environ.get(variable):
        return Path(given).resolve(strict=True)
    subprocess.run(["cargo", "build", "--release", "--locked", "--target-dir", TARGET], cwd=crate, check=True)
    return TARGET / "release" / name


def gateway() -> Path:
    return release_binary(PROJECT, "pdc-gateway", "PDC_GATEWAY_BIN")


def rmcp_peer() -> Path:
    return release_binary(PEERS / "rmcp", "rmcp-peer", "PDC_RMCP_PEER_BIN")


def fastmcp_python() -> Path:
    python = TARGET / "fastmcp/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", TARGET / "fastmcp"], check=True)
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([python, *install, "-r", PEERS / "requirements.txt"], check=True)
    return python
