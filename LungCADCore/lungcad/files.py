"""Files that appear whole or not at all."""

import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from pathlib import Path

from lungcad.errors import InputError

DRAFT_PREFIX = ".draft-"


class ResultsExistError(InputError):
    """Writing would replace earlier results."""


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Write a file that appears whole or not at all.

    Parameters
    ----------
    path
        The file. Missing folders are made.

    Yields
    ------
    A draft of the same name, which takes the place of `path` only if the block succeeds.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_folder(path.parent) as folder:
        draft = folder / path.name
        yield draft
        draft.replace(path)


@contextmanager
def results_folder(folder: Path, names: Collection[str], *, overwrite: bool = False) -> Iterator[Path]:
    """Write a set of results that appears whole or not at all.

    Parameters
    ----------
    folder
        Where they go. Files that are not in `names` are left alone.
    names
        All the entries that the job can write.
    overwrite
        Whether to remove all of `names` that exist, so that no stale file stays beside the new ones.

    Yields
    ------
    An empty draft folder, whose content moves into `folder` only if the block succeeds.

    Raises
    ------
    ResultsExistError
        At once, if `folder` holds any of `names` and `overwrite` is off.
    InputError
        If `folder` is a file, or cannot be written to.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the results need a folder.")
    if not overwrite:
        _refuse_existing(folder, names)
    # The draft shares the folder's file system, so that moving it is a rename.
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    with ExitStack() as cleanup:
        try:
            scratch = cleanup.enter_context(_scratch_folder(nearest))
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
        draft, replaced = scratch / "new", scratch / "old"
        draft.mkdir()
        replaced.mkdir()
        yield draft
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(folder)
            return
        written = [entry.name for entry in draft.iterdir()]
        if not overwrite:
            _refuse_existing(folder, written)
        _move_all(
            [(folder / name, replaced / name) for name in _existing(folder, [*names, *written])]
            + [(draft / name, folder / name) for name in written]
        )


def unused_name(path: Path) -> Path:
    """`path`, or else the first of `path-2`, `path-3` and so on that does not exist."""
    numbered = (path.with_name(f"{path.name}-{number}") for number in count(2))
    return next(candidate for candidate in chain([path], numbered) if not candidate.exists())


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder with its parent's permissions.

    On Windows, one from `tempfile` is its owner's alone, and files keep that when they are moved out of it.
    """
    folder = parent / f"{DRAFT_PREFIX}{secrets.token_hex(4)}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _existing(folder: Path, names: Collection[str]) -> list[str]:
    return sorted({name for name in names if (folder / name).exists()})


def _refuse_existing(folder: Path, names: Collection[str]) -> None:
    if found := _existing(folder, names):
        raise ResultsExistError(f"{folder} already holds results ({', '.join(found)}). Choose another folder.")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or none: on Windows, a table that is open in a spreadsheet cannot be moved."""
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
