"""Write each module's files into its CMakeLists.txt. A built extension holds only the files listed there."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MODULES = ("LungCADCore", "LungNoduleCAD", "HRCTParenchyma")
LEARNING = "lungcad/learning/"
TEACH = {
    f"{LEARNING}__init__.py",
    *(
        f"{LEARNING}parenchyma/{name}.py"
        for name in ("__init__", "cutting", "folds", "marks", "teach", "training", "variation")
    ),
}
"""All that Slicer needs of the training code. The rest belongs to the pip package alone."""


def module_files(folder: Path) -> list[str]:
    """Everything in a module's folder but its CMake file, caches, hidden files and training code."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (path for path in paths if not any(part.startswith((".", "__pycache__")) for part in path.parts))
    names = (path.as_posix() for path in kept if path.name != "CMakeLists.txt")
    return sorted(name for name in names if name in TEACH or not name.startswith(LEARNING))


def up_to_date(folder: Path) -> str:
    """The text of the module's CMakeLists.txt, with today's files in its lists."""
    text, files = (folder / "CMakeLists.txt").read_text(encoding="utf-8"), module_files(folder)
    for variable, is_script in (("MODULE_PYTHON_SCRIPTS", True), ("MODULE_PYTHON_RESOURCES", False)):
        lines = "".join(f"  {name}\n" for name in files if name.endswith(".py") == is_script)
        text = re.sub(rf"set\({variable}\n[^)]*\)", f"set({variable}\n{lines}  )", text)
    return text


if __name__ == "__main__":
    for module in MODULES:
        (ROOT / module / "CMakeLists.txt").write_text(up_to_date(ROOT / module), encoding="utf-8", newline="\n")
