"""The text files that instructors and students hand us."""

import hashlib
import json


def decode(data: bytes) -> str:
    """UTF-8, or the UTF-16 that Windows shells and spreadsheets write."""
    return data.decode(json.detect_encoding(data), errors="replace")


def sha256(data: bytes | str) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()
