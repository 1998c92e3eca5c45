"""A run's config as plain nested dicts."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

Config = dict[str, Any]


def flatten(config: Mapping[str, Any], prefix: str = "") -> Config:
    """Return the leaves under their dotted keys."""
    flat: Config = {}
    for key, value in config.items():
        is_section = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat


def given(section: Mapping[str, Any], *keys: str) -> Config:
    """Drop the nulls, so that Python's defaults apply. With `keys`, keep only those."""
    return {key: section[key] for key in keys or section if section.get(key) is not None}


def suggest(key: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(key, list(known), n=1, cutoff=0.7)
    return f"Did you mean {close[0]}?" if close else "--help lists the keys."
