"""Time mlbook beside its peers: ``python -m benchmarks``."""
