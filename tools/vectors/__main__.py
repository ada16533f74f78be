"""Write the test vectors from the reference: `python -m tools.vectors`."""

from flightspec.spec import NAMES
from tools.vectors.files import as_text, folder_of, generate

for name in NAMES:
    for stale in folder_of(name).glob("*.json"):
        stale.unlink()
    for stem, vectors in generate(name).items():
        (folder_of(name) / f"{stem}.json").write_text(as_text(vectors), encoding="utf-8")
