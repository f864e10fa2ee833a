"""Runs the sections on generated sites together, so that the long first load is made only once."""

from collections.abc import Collection, Iterator
from pathlib import Path

from harness.hub import hubs
from harness.report import Row
from harness.settings import Settings

from .change import change
from .scale import scale

NAMES = ("scale", "change")


def sections(names: Collection[str], settings: Settings, folder: Path) -> Iterator[Row]:
    sizes = settings.sites, settings.sites // 10, 3
    with hubs(settings, folder, *sizes, spares=2 * settings.rounds) as (large, medium, small):
        if "scale" in names:
            yield from scale(settings, large, medium, small)
        if "change" in names:
            yield from change(settings, large, medium)
