"""Build the manual as a site in site/. A broken link or anchor fails the build.

Zensical reads one folder, and scans all of it, so it cannot be given the repository with its
virtual environment. This script copies the README, and everything that it leads to, into
build/manual/. The files keep their places, so one link works both there and on GitHub.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / "build/manual"
LINK = re.compile(r"(?<=\]\()[^)#:]+(?=[)#])")


def copy(file: Path) -> None:
    """Copy a file and those that it links to. A Python file becomes a page that shows it."""
    name = file.relative_to(ROOT).as_posix()
    target = COPY / page_of(name)
    if target.exists() or not file.is_file():  # Zensical reports the missing ones.
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".py":
        target.write_text(f"# `{name}`\n\n````python\n{file.read_text('utf-8')}````\n", "utf-8")
    elif file.suffix == ".md":
        text = file.read_text("utf-8")
        target.write_text(LINK.sub(lambda link: page_of(link[0]), text), "utf-8")
        for link in LINK.findall(text):
            copy((file.parent / link).resolve())
    else:
        shutil.copyfile(file, target)


def page_of(path: str) -> str:
    return f"{path}.md" if path.endswith(".py") else path


if __name__ == "__main__":
    shutil.rmtree(COPY, ignore_errors=True)
    for start in (ROOT / "README.md", ROOT / "docs/site.css", *ROOT.glob("docs/**/*.md")):
        copy(start)
    sys.exit(subprocess.call([sys.executable, "-m", "zensical", "build", "--clean"], cwd=ROOT))
