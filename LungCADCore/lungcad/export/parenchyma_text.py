"""A parenchyma result as plain text, for the terminal and for pasting into a report."""

from collections.abc import Iterator

from lungcad.export.wording import class_title, parenchyma_notices
from lungcad.parenchyma.maps import RESPONSE_LEGEND
from lungcad.parenchyma.result import Bulla, Numbers, ParenchymaResult, RegionNumbers, ResponseShares


def parenchyma_text(result: ParenchymaResult) -> str:
    """Both lungs, each lung and lobe, heterogeneity, bullae, what expiration adds, and the notices."""
    numbers = result.numbers
    lines = [f"Lungs: {_density(numbers.whole)}, own mean {numbers.whole.mean_hu:.0f} HU."]
    lines += [f"{numbers.whole.class_percent[entry.name]:6.1f}%  {class_title(entry)}" for entry in result.legend]
    for region in numbers.by_lobe[1:]:
        shares = (f"{entry.name} {region.class_percent[entry.name]:.1f}%" for entry in result.legend if entry.tinted)
        lines.append(f"{region.name.capitalize()}: {', '.join([_density(region), *shares])}.")
    lines += [
        f"{lung.upper.capitalize()} less {lung.lower}: normalised LAA-950 {signed(lung.laa950_points)} points, "
        f"LAA-910 {signed(lung.laa910_points)}."
        for lung in numbers.heterogeneity
    ]
    if numbers.bullae:
        lines.append(f"Largest bullae: {'; '.join(map(_bulla, numbers.bullae))}.")
    return "\n".join([*lines, *_expiration(numbers), *parenchyma_notices(result)])


def signed(points: float) -> str:
    """A difference to one decimal, with its sign, and never as -0.0."""
    return f"{points:+z.1f}"


def _density(region: RegionNumbers) -> str:
    volume = "" if region.volume_ml is None else f"{region.volume_ml:.0f} ml, "
    if region.normalised_laa950_percent is None:
        return f"{volume}not normalised: LAA-950 {region.laa950_percent:.1f}%, Perc15 {region.perc15_hu:.0f} HU"
    return (
        f"{volume}normalised LAA-950 {region.normalised_laa950_percent:.1f}% "
        f"(scan's own {region.laa950_percent:.1f}%), "
        f"LAA-910 {region.normalised_laa910_percent:.1f}% ({region.laa910_percent:.1f}%), "
        f"Perc15 {region.normalised_perc15_hu:.0f} HU ({region.perc15_hu:.0f})"
    )


def _bulla(bulla: Bulla) -> str:
    volume = "" if bulla.volume_ml is None else f" ({bulla.volume_ml:.1f} ml)"
    return f"{bulla.diameter_mm:.0f} mm{volume} in the {bulla.region}"


def _expiration(numbers: Numbers) -> Iterator[str]:
    for both in numbers.air_trapping[:1]:
        figures = {"LAA-856 {:.1f}%": both.laa856_percent, "mean density ratio {:.2f}": both.mean_density_ratio}
        if given := [pattern.format(value) for pattern, value in figures.items() if value is not None]:
            yield f"On expiration: {', '.join(given)}."
    for region in numbers.response:
        yield f"Response map, {region.name}: {_shares(region)}; shrinks by {region.volume_change_percent:.0f}%."


def _shares(region: ResponseShares) -> str:
    return ", ".join(f"{entry.name} {region.class_percent[entry.name]:.1f}%" for entry in RESPONSE_LEGEND)
