"""Compare people's names and ids as different systems spell them."""

import re
import unicodedata


def id_key(text: str) -> str:
    """Brightspace puts `#` before an id, and a spreadsheet drops its leading zeros."""
    text = text.strip().lstrip("#'").casefold()
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", text)


def name_key(name: str) -> str:
    """Its letters and digits alone, without accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", name).casefold() if c.isalnum())


def name_keys(name: str) -> set[str]:
    """The keys of a name with any of its words first, so that `Lee, Ann` meets `Ann Lee`."""
    words = [name_key(word) for word in re.split(r"[\s,_]+", name[:200])]
    return {"".join(words[n:] + words[:n]) for n in range(len(words))} - {""}
