"""Set up `.venv` in the checkout, and the system packages that go with it. Uses the standard library alone."""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)


def run(*command: object) -> None:
    """Run a command, and exit with its status if it fails."""
    if status := subprocess.run([str(part) for part in command], check=False).returncode:
        sys.exit(status)


def install_system_packages(packages: list[str]) -> None:
    """Install the Debian packages that are missing. A system without apt is left as it is."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-query")):
        return
    missing = sorted(set(packages) - _installed_packages())
    if not missing:
        return
    is_root = os.geteuid() == 0
    if not (is_root or shutil.which("sudo")):
        sys.exit(f"Have an administrator run this, then try again: apt-get install {' '.join(missing)}")
    print(f"Installing system packages: {' '.join(missing)}", flush=True)
    apt = [*([] if is_root else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    # One stale source fails the update but rarely the installation, which reports for itself.
    subprocess.run([*apt, "update"], check=False)
    run(*apt, "install", "--yes", "--no-install-recommends", *missing)


def install_lungcad(extra: str = "") -> None:
    """Install the checkout into `.venv`, unless that was done since `pyproject.toml` last changed."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"LungCAD needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    digest = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes() + extra.encode()).hexdigest()
    stamp = VENV / f"installed-{digest[:12]}"
    if stamp.exists() and PYTHON.exists():
        return
    if importlib.util.find_spec("ensurepip") is None:  # Debian and Ubuntu pack it apart.
        install_system_packages([f"python{sys.version_info.major}.{sys.version_info.minor}-venv"])
    print(f"Installing LungCAD into {VENV}. This takes a minute or two, once.", flush=True)
    if Path(sys.prefix).resolve() != VENV.resolve():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    target = f"{ROOT}[{extra}]" if extra else ROOT
    run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target)
    stamp.touch()


def _installed_packages() -> set[str]:
    """Their names, and the names that they stand in for: newer releases have renamed some."""
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"]
    rows = subprocess.run(query, capture_output=True, text=True, check=False).stdout.replace(",", " ").splitlines()
    return {name for row in rows if row.startswith("installed ") for name in row.split()}
