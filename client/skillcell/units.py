"""Durations and sizes as people write them."""

import re

_SECONDS = {"": 1.0, "ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
_BYTES |= {unit: 1024**power for power, prefix in enumerate("kmg", 1) for unit in (prefix, prefix + "ib")}
_AMOUNT = r"\s*(\d{1,15}(?:\.\d{1,9})?)\s*([a-z]*)\s*"


def parse_duration(text: str) -> float:
    """Seconds in "90", "500ms", "60s", "1m", "1.5h" or "7d"."""
    found = re.fullmatch(_AMOUNT, text.lower(), re.ASCII)
    if not found or found[2] not in _SECONDS:
        raise ValueError(f"{text!r} is not a duration such as 30s, 5m, 1h or 7d")
    return float(found[1]) * _SECONDS[found[2]]


def parse_size(text: str) -> int:
    """Bytes in "1048576", "512MiB" or "20MB". A bare K, M or G is binary, as in Docker."""
    found = re.fullmatch(_AMOUNT, text.lower(), re.ASCII)
    if not found or found[2] not in _BYTES:
        raise ValueError(f"{text!r} is not a size such as 4096, 512MiB or 1GB")
    return int(float(found[1]) * _BYTES[found[2]])
