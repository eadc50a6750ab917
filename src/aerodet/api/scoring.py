"""Scoring a model, or any tool's results, on a split of a data set."""

from pathlib import Path

from aerodet.api.display import track, warn
from aerodet.api.registry import open_model
from aerodet.config.data import Data
from aerodet.data.source import locate
from aerodet.data.summary import Summary
from aerodet.errors import UserError
from aerodet.files import staged
from aerodet.platform.workspace import Workspace
from aerodet.steps.scoring import Evaluation, Scoring, check_choices, splits_to_read


def evaluate(
    data: Data,
    *,
    model: str | Path | None = None,
    predictions: str | Path | None = None,
    split: str | None = None,
    protocol: str | None = None,
    report: str | Path | None = None,
    record: bool = False,
) -> Evaluation:
    """Score a model, a COCO JSON file or a folder of VisDrone result files, and write the HTML file `report`.

    With `record`, a registered model goes through the evaluate pipeline, which keeps scores and report in MLflow.
    """
    if (model is None) == (predictions is None):
        raise UserError("Give either a model or predictions to score.")
    check_choices(split, protocol)
    page = None if report is None else Path(report).expanduser().absolute()
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The report's name should end in .html, unlike {page}.")
    if record:
        if model is None or page:
            raise UserError("Only a registered model can be recorded, and its report is kept with its run.")
        return _recorded(data, str(model), split, protocol)

    spec, folder = locate(data), None if model is None else open_model(model)
    with Workspace().reader(splits_to_read(split)) as reader:
        scoring = Scoring.of(reader.read(spec), split, protocol, warn)
        if folder:
            entrant = scoring.of_model(str(model), folder, lambda samples: track(samples, "Predicting"))
        else:
            entrant = scoring.of_results(Path(str(predictions)).expanduser())
        evaluation = scoring.evaluation(entrant)
        if page:
            from aerodet.report.page import render

            html = render(
                f"{entrant.name} on {spec.name}", scoring.split, [entrant], Summary.of(scoring.data, str(spec))
            )
            with staged(page) as path:
                path.write_text(html, "utf-8")
            evaluation.report = str(page)
    return evaluation


def _recorded(data: Data, model: str, split: str | None, protocol: str | None) -> Evaluation:
    # MLflow takes seconds to import, and scoring saved results does not need it.
    from aerodet.api.execution import execute, outcome
    from aerodet.steps.begin import begin_assessment

    execute(run := begin_assessment(data, model, split, protocol))
    return outcome(run)
