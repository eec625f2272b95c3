"""Rebuild the shipped parenchyma models, or the page that reports their accuracy."""

import argparse
from pathlib import Path

from lungcad.files import written_whole
from lungcad.learning.parenchyma.shipped.chests import read_chests
from lungcad.learning.parenchyma.shipped.donors import Donors
from lungcad.learning.parenchyma.shipped.patches import read_patches
from lungcad.learning.parenchyma.shipped.recipes import RECIPES, make_samples
from lungcad.learning.parenchyma.shipped.report import accuracy_page
from lungcad.learning.parenchyma.shipped.validation import validated_model
from lungcad.parenchyma.model import shipped_path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lungcad.learning.parenchyma", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    models = commands.add_parser("models", help="cross-validate, train and replace the shipped models")
    page = commands.add_parser("accuracy", help="measure the shipped models and write the page")
    for command in (models, page):
        command.add_argument("data", type=Path, help="the folder that holds parenchyma/ and scans/")
        command.add_argument("--chests", type=Path, help="a folder of more whole chests, as PATIENT.nrrd")
    models.add_argument("--only", choices=RECIPES, nargs="+", default=RECIPES)
    page.add_argument("page", type=Path)
    arguments = parser.parse_args()
    if arguments.chests and not arguments.chests.is_dir():
        parser.error(f"{arguments.chests} is not a folder.")
    patches, scans = read_patches(arguments.data / "parenchyma"), arguments.data / "scans"
    chests = read_chests(scans, arguments.chests, patches.images.shape[1])
    if arguments.command == "accuracy":
        text = accuracy_page(patches, chests, scans)
        with written_whole(arguments.page) as draft:
            draft.write_text(text, encoding="utf-8")
        return
    donors = Donors.of(chests)
    for key in arguments.only:
        model = validated_model(key, make_samples(RECIPES[key], patches, donors))
        model.save(shipped_path(key))
        print(key, model.accuracy, flush=True)


if __name__ == "__main__":
    main()
