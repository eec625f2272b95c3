"""The research commands for nodules."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lungcad.cli.options import Out, Overwrite, output
from lungcad.cli.research.shared import Jobs, ModelName, Seed, TablePath, finish, show_notes
from lungcad.progress import progress_bar

if TYPE_CHECKING:
    from lungcad.learning.nodule.sources import NoduleSource

Outline = Annotated[
    Literal["learned", "paper", "given"] | None,
    typer.Option(help="Outline each point as a click does (the default), by the paper's method, or take the masks."),
]
Weights = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Outline with the weights in the metrics.json of a search.")
]
Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The truth. By default the first of malignant, rating_class and diagnosis."),
]
MinReaders = Annotated[int, typer.Option(min=0, help="Leave out cases whose n_readers is lower.")]
Include = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A feature, though it looks like an ID or the outcome. Repeat it."),
]
Exclude = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column that is no feature. Repeat it.")]
_SPACE_HELP = "Feature groups, such as MTG: morphology, texture, gradient and radius, demographics, X for the rest."


def features(
    table: TablePath,
    out: Out = None,
    outline: Outline = None,
    weights: Weights = None,
    label: Label = None,
    min_readers: MinReaders = 0,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Outline and measure every nodule, and write features.csv."""
    from lungcad.learning.nodule.extraction import FILES

    source = _source(table, label, min_readers, outline, weights)
    with output(out, "nodule-features", FILES, overwrite) as draft:
        show_notes(source.write_features(draft, source.cases(), jobs, progress_bar))


def train(
    table: TablePath,
    out: Out = None,
    space: Annotated[str, typer.Option(help=_SPACE_HELP)] = "all",
    name: ModelName = "own nodule model",
    outline: Outline = None,
    weights: Weights = None,
    label: Label = None,
    include: Include = None,
    exclude: Exclude = None,
    min_readers: MinReaders = 0,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a stepwise LDA, write it to model.npz, and validate it by the two-loop scheme."""
    from lungcad.learning.nodule import feature_spaces
    from lungcad.learning.nodule.training import train_score_model
    from lungcad.learning.reports import METRICS, MODEL

    source = _source(table, label, min_readers, outline, weights, include, exclude)
    with output(out, "nodule-model", [MODEL, METRICS, *feature_spaces.FILES, *source.files], overwrite) as draft:
        samples = source.samples(draft, jobs, progress_bar)
        metrics = train_score_model(draft, samples, space, name, jobs, progress_bar)
        finish(
            draft, {"experiment": "two-loop", "seed": seed, **samples.facts()}, metrics, feature_spaces.summary(metrics)
        )


def evaluate(
    table: TablePath,
    out: Out = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="default|lda|FILE", help="Test this model as it is, in place of an experiment."),
    ] = None,
    experiment: Annotated[
        Literal["two-loop", "pca-svm", "weights"],
        typer.Option(help="Table 1 by the two-loop scheme, LDA against 120 SVMs, or the contour's weights."),
    ] = "two-loop",
    space: Annotated[
        list[str] | None,
        typer.Option(metavar="GROUPS", help=f"{_SPACE_HELP} Repeat it for two-loop, which by default compares all."),
    ] = None,
    components: Annotated[int, typer.Option(min=1, help="pca-svm: the most principal components.")] = 15,
    folds: Annotated[
        int | None, typer.Option(min=2, help="pca-svm: folds by patient, quicker than leaving one case out.")
    ] = None,
    merit: Annotated[
        Literal["classification", "dice"], typer.Option(help="weights: what the search raises.")
    ] = "classification",
    evaluations: Annotated[int, typer.Option(min=7, help="weights: the most sets of weights to try.")] = 40,
    outline: Outline = None,
    weights: Weights = None,
    label: Label = None,
    include: Include = None,
    exclude: Exclude = None,
    min_readers: MinReaders = 0,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Test a frozen model or run an experiment of the nodule paper, and write metrics.json, tables and plots."""
    from lungcad.learning.external import FILES
    from lungcad.learning.nodule import contour_weights, external, feature_spaces, pca_svm
    from lungcad.learning.reports import METRICS
    from lungcad.nodule.score.model import load_score_model

    spaces = space or []
    if model and (experiment != "two-loop" or spaces or include or exclude):
        raise typer.BadParameter("A frozen model takes no experiment and no choice of features.", param_hint="--model")
    if experiment != "two-loop" and len(spaces) > 1:
        raise typer.BadParameter(f"{experiment} takes one feature space.", param_hint="--space")
    if experiment == "weights" and (outline == "given" or weights):
        raise typer.BadParameter("The search takes neither --outline given nor --weights.", param_hint="--experiment")
    one_space, facts = spaces[0] if spaces else "all", {"experiment": experiment, "seed": seed}
    frozen = load_score_model(model) if model else None
    source = _source(table, label, min_readers, outline, weights, include, exclude, frozen.features if frozen else ())
    files = [METRICS, *FILES, *feature_spaces.FILES, *pca_svm.FILES, *contour_weights.FILES]
    with output(out, "nodule-evaluation", [*files, *source.files], overwrite) as draft:
        if experiment == "weights":
            judging = contour_weights.Judging(merit, "learned" if outline == "learned" else "paper", one_space, seed)
            parts = contour_weights.split_patients(source.cases(), judging)
            metrics = contour_weights.search_weights(draft, parts, judging, evaluations, jobs, progress_bar)
            finish(draft, facts, metrics, contour_weights.summary(metrics))
            return
        samples = source.samples(draft, jobs, progress_bar)
        if frozen:
            metrics = {"experiment": "external"} | external.evaluate_score_model(draft, samples, frozen, seed)
            lines = external.summary(samples, metrics)
        elif experiment == "two-loop":
            metrics = feature_spaces.compare_feature_spaces(draft, samples, spaces, jobs, progress_bar)
            lines = feature_spaces.summary(metrics)
        else:
            chosen = samples.in_space(one_space)
            metrics = {"space": one_space}
            metrics |= pca_svm.compare_with_svms(draft, chosen, components, folds, seed, jobs, progress_bar)
            lines = pca_svm.summary(metrics)
        finish(draft, facts | samples.facts(), metrics, lines)


def _source(
    table: Path,
    label: str | None,
    min_readers: int,
    outline: Outline,
    weights: Path | None,
    include: list[str] | None = None,
    exclude: list[str] | None = None,
    only: tuple[str, ...] = (),
) -> "NoduleSource":
    from lungcad.learning.nodule.cases import read_nodule_table
    from lungcad.learning.nodule.contour_weights import read_outlining
    from lungcad.learning.nodule.extraction import Outlining
    from lungcad.learning.nodule.samples import FeatureChoice
    from lungcad.learning.nodule.sources import NoduleSource

    if weights and outline:
        raise typer.BadParameter("The weights' file names its own method: leave out --outline.", param_hint="--weights")
    outlining = read_outlining(weights) if weights else Outlining(outline) if outline else None
    return NoduleSource(
        read_nodule_table(table), label, min_readers, outlining, FeatureChoice(include or (), exclude or (), only)
    )
