"""What the command line and the environment decide."""

from dataclasses import dataclass
from pathlib import Path

CONNECTIONS = 32
SEED = 1


@dataclass(frozen=True)
class Settings:
    binary: Path
    data: Path
    rounds: int
    seconds: int
    threads: int
    sites: int
    log_level: str
    profiles: Path | None
