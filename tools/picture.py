"""Make the README's picture: the report on an example with one subtle mistake.

Needs the `dev-slow` extra, and Chromium on the PATH or installed by Playwright.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
PICTURE = ROOT / "docs" / "picture.png"
WIDTH = 1080


def write_report(folder: Path) -> Path:
    shutil.copytree(ROOT / "examples" / "course" / "envs", folder / "envs")
    shutil.copy(ROOT / "examples" / "class" / "subtly_wrong.py", folder / "my_env.py")
    check = ["check", "my_env.Flight4DEnv", "--html", "report.html"]
    run = subprocess.run([sys.executable, "-m", "flightspec.conformance.cli", *check], cwd=folder)
    if run.returncode != 1:
        sys.exit("The example should fail its check, and it did not.")
    return folder / "report.html"


def photograph(report: Path) -> bytes:
    """From the top of the page to the end of its first failure."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": WIDTH})
        page.goto(report.as_uri())
        box = page.locator(".failure").first.bounding_box()
        assert box is not None
        height = box["y"] + box["height"] + 20
        return page.screenshot(
            full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height}
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        picture = Image.open(io.BytesIO(photograph(write_report(Path(folder)))))
    picture.convert("RGB").save(PICTURE, optimize=True)
    print(f"Wrote {PICTURE.relative_to(ROOT)}.")


if __name__ == "__main__":
    main()
