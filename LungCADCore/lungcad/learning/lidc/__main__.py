"""Rebuild the shipped nodule models from LIDC-IDRI, and write their accuracy page."""

import argparse
from pathlib import Path
from string import Template

from lungcad.learning.lidc.accuracy.outlines import click_dice, outline_tables, tested
from lungcad.learning.lidc.accuracy.repeatability import repeatability_tables
from lungcad.learning.lidc.accuracy.volumes import volume_table
from lungcad.learning.lidc.data import read_lidc
from lungcad.learning.lidc.network.recipe import NETWORKS, fold_networks
from lungcad.learning.lidc.shipping import ship_models
from lungcad.models.format import read_model, write_model
from lungcad.nodule.outline.boundary import KIND, SHIPPED_BOUNDARY
from lungcad.progress import progress_bar


def _recipe(network: Path) -> object:
    return read_model(network, KIND).header.get("recipe")


def _note_dice(dice: float) -> None:
    """Keep the shipped network's header true: its Dice depends on the contour too, which needs no training."""
    stored = read_model(SHIPPED_BOUNDARY, KIND)
    if stored.header["held_out_dice"] != dice:
        write_model(SHIPPED_BOUNDARY, KIND, {**stored.header, "held_out_dice": dice}, stored.arrays)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lungcad.learning.lidc", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds nodules/ and scans/")
    parser.add_argument("--networks", type=Path, default=NETWORKS, help="where the test networks are kept")
    parser.add_argument("--chests", type=Path, help="the folder of whole chests: trains the networks anew")
    parser.add_argument("--page", type=Path, default=Path("docs/nodule-accuracy.md"))
    options = parser.parse_args()
    lidc = read_lidc(options.data)
    networks = fold_networks(options.networks)
    if options.chests:
        from lungcad.learning.lidc.network.schedule import train_networks  # only this needs PyTorch
        from lungcad.learning.lidc.network.sources import Sources

        train_networks(Sources(lidc, options.chests), networks, progress_bar)
    elif all(path.is_file() and _recipe(path) == _recipe(SHIPPED_BOUNDARY) for path in networks.values()):
        _note_dice(click_dice(lidc, networks))
    else:
        parser.error(f"{options.networks} holds no test networks like the shipped one. Give --chests to train them.")
    clickers, tables = ship_models(lidc, networks, progress_bar)
    tables |= outline_tables(lidc, clickers) | {"volume": volume_table(clickers)}
    with progress_bar("Comparing rescans") as progress:
        tables |= repeatability_tables(clickers[0], tested(lidc.volumes), progress)
    page = Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8"))
    options.page.write_text(page.substitute(tables), encoding="utf-8")


if __name__ == "__main__":
    main()
