"""Retrieved documents, as the sources of a check."""

from __future__ import annotations

from typing import Any, Iterable, Mapping

_NAMING_KEYS = ("source", "file_name", "file_path", "url", "title")
_LONGEST_NAME = 150


def as_sources(documents: Iterable[tuple[str, Mapping[str, Any]]]) -> list[dict[str, str]]:
    """Each text is named by its metadata, and numbered, since many come from one file."""
    sources = []
    for number, (text, metadata) in enumerate(documents, 1):
        name = next((str(metadata[key]) for key in _NAMING_KEYS if metadata.get(key)), "document")
        sources.append({"name": f"{number}. {name[-_LONGEST_NAME:]}", "text": text})
    return sources
