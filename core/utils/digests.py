"""Digests of source code, so that a cached result is never attributed to a different version of the code."""

import hashlib
from functools import cache
from pathlib import Path


def compute_digest(data: bytes) -> str:
    """Return the SHA-256 of `data`, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


@cache
def compute_engine_digest() -> str:
    """Return the digest of every module of `core`. They are read as text, so line endings do not affect it."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    return compute_digest("".join(path.read_text(encoding="utf-8") for path in paths).encode())
