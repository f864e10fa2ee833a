"""What the benchmarks share: clients, servers, load, generated sites and the report."""


class BenchError(Exception):
    """A measurement could not be made, or would not be true."""
