"""The `crestline study` commands. Heavy imports are deferred, so that --help is fast."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from crestline.cli.options import (
    CasesArgument,
    CoversOption,
    CsvOption,
    DecimalOption,
    LevelOption,
    ModelArgument,
    OverwriteOption,
    SeedOption,
    SheetOption,
    build_option,
    parse_assignments,
    parse_ranges,
)
from crestline.cli.study_crest import design_crest
from crestline.cli.study_fit import fit

app = typer.Typer(
    help="From a table of tests to a validated, explained predictor.", no_args_is_help=True
)
app.command()(fit)
app.command("crest")(design_crest)

VaryOption = Annotated[
    list[str] | None,
    build_option("NAME[=LOW:HIGH]", "An input to vary; over its tested range if none is given."),
]
AtOption = Annotated[
    list[str] | None, build_option("NAME=VALUE", 'An input to fix, as in "depth=20 cm".')
]


@app.command("predict")
def predict_cases(
    model: ModelArgument,
    table: CasesArgument,
    level: LevelOption = None,
    covers: CoversOption = "auto",
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    out: CsvOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Predict each row, with a prediction interval and a check against the training domain."""
    from crestline.cli.display import open_csv_output, write_csv
    from crestline.predictor import load_model

    output = open_csv_output(out, "study predict", [model, table], overwrite)
    predictor = load_model(model)
    cases = predictor.read_cases(table, sheet=sheet, decimal=decimal)
    if predictor.target_unit not in (None, "-"):
        print(f"Predictions of {predictor.target} are in {predictor.target_unit}.", file=sys.stderr)
    write_csv(predictor.predict_table(cases, level, covers), output, input_table=cases)


@app.command("explain")
def explain_cases(
    model: ModelArgument,
    table: CasesArgument,
    interactions: Annotated[
        bool, typer.Option("--interactions", help="Add a column for each pair of features.")
    ] = False,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    out: CsvOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Attribute each prediction to its inputs, as Shapley values."""
    from crestline.cli.display import open_csv_output, write_csv
    from crestline.predictor import load_model

    output = open_csv_output(out, "study explain", [model, table], overwrite)
    predictor = load_model(model)
    cases = predictor.read_cases(table, sheet=sheet, decimal=decimal)
    write_csv(predictor.explain_table(cases, interactions), output)


@app.command("what-if")
def sweep_inputs(
    model: ModelArgument,
    vary: VaryOption = None,
    at: AtOption = None,
    limit: Annotated[
        str | None,
        build_option("VALUE", "Find where the prediction and its upper bound cross this."),
    ] = None,
    level: LevelOption = None,
    covers: CoversOption = "auto",
    out: Annotated[
        Path | None, build_option("DIR", "Also write a page and both tables here.")
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Sweep one or two inputs. Prints the sweep or, with --limit, its crossings."""
    from crestline import study
    from crestline.cli.display import write_csv

    result = study.what_if(
        study.load_model(model),
        parse_ranges(vary),
        at=parse_assignments(at, "--at"),
        limit=limit,
        level=level,
        covers=covers,
        out=out,
        overwrite=overwrite,
    )
    print(f"Fixed inputs: {result.fixed_inputs_text}", file=sys.stderr)
    if limit is not None:
        print(result.limit_text, file=sys.stderr)
    write_csv(result.sweep if limit is None else result.crossings, None)


@app.command("next")
def propose_tests(
    model: ModelArgument,
    count: Annotated[int, build_option("N", "How many tests to propose.")] = 5,
    candidates: Annotated[Path | None, build_option("TABLE", "Choose among these rows.")] = None,
    vary: VaryOption = None,
    at: AtOption = None,
    seed: SeedOption = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    out: CsvOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Propose the tests that would most reduce the model's uncertainty."""
    from crestline.cli.display import open_csv_output, write_csv
    from crestline.predictor import load_model
    from crestline.predictor.experiment_design import select_next_tests

    output = open_csv_output(out, "study next", [model, candidates], overwrite)
    predictor = load_model(model)
    write_csv(
        select_next_tests(
            predictor,
            count,
            candidates=candidates
            and predictor.read_cases(candidates, sheet=sheet, decimal=decimal),
            vary=parse_ranges(vary),
            at=parse_assignments(at, "--at"),
            seed=seed or 0,
        ),
        output,
    )
