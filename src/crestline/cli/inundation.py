"""`crestline inundation`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from crestline.cli.options import (
    ClusterOption,
    DecimalOption,
    JobsOption,
    OutOption,
    OverwriteOption,
    SeedOption,
    build_option,
)

app = typer.Typer(help="Map floods and waves on real terrain.", no_args_is_help=True)


def _check_terrain_size(case: Path) -> None:
    """Refuse an oversized terrain before the solver, which is slow to import, is loaded."""
    from crestline.inundation.workflow.size_check import check_terrain_size

    check_terrain_size(case)


@app.command("run")
def run_case(
    case: Annotated[Path, typer.Argument(help="A TOML case file.")],
    out: OutOption = Path("inundation"),
    refine: Annotated[
        bool, typer.Option("--refine", help="Also run on cells of half the size, and compare.")
    ] = False,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume", help="Fail, rather than restart, if the checkpoint in --out does not fit."
        ),
    ] = False,
    checkpoint_interval: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Wall-clock time between checkpoints.")
    ] = 300.0,
    threads: Annotated[
        int | None,
        typer.Option(min=1, max=256, metavar="N", help="Solver threads; all cores by default."),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Simulate a case, and write its maps, hydrographs and report."""
    _check_terrain_size(case)
    from crestline.cli.display import show_progress
    from crestline.inundation import run_inundation

    with show_progress() as progress:
        result = run_inundation(
            case,
            out=out,
            refine=refine,
            resume=resume,
            checkpoint_interval=checkpoint_interval,
            threads=threads,
            overwrite=overwrite,
            progress=progress,
        )
    print(result)


@app.command("ensemble")
def run_case_ensemble(
    case: Annotated[Path, typer.Argument(help="A TOML case file with distributions.")],
    out: OutOption = Path("ensemble"),
    members: Annotated[
        int | None, typer.Option(metavar="N", help="Simulations; 100 unless the case says.")
    ] = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Sample a case's distributions, and map the probability of flooding. It resumes."""
    _check_terrain_size(case)
    from crestline.cli.display import show_progress
    from crestline.inundation import run_ensemble

    with show_progress() as progress:
        result = run_ensemble(
            case,
            out=out,
            members=members,
            jobs=jobs,
            cluster=cluster,
            overwrite=overwrite,
            progress=progress,
        )
    print(result)


@app.command("train")
def train_case_surrogate(
    case: Annotated[Path, typer.Argument(help="A TOML case file with a record and gauges.")],
    out: OutOption = Path("surrogate"),
    storms: Annotated[
        int | None, build_option("N", "Simulations; by default 16, or 8 for tides alone.")
    ] = None,
    forcing: Annotated[
        Literal["rain", "level", "inflow"] | None,
        typer.Option(help="The model's input; by default the first of these in the case."),
    ] = None,
    seed: SeedOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Simulate storms, and fit a surrogate that maps floods from gauges. It resumes."""
    _check_terrain_size(case)
    from crestline.cli.display import show_progress
    from crestline.inundation import train_surrogate

    with show_progress() as progress:
        result = train_surrogate(
            case,
            out=out,
            storms=storms,
            forcing=forcing,
            seed=seed or 0,
            jobs=jobs,
            cluster=cluster,
            overwrite=overwrite,
            progress=progress,
        )
    print(result)


@app.command("predict")
def predict_flood_maps(
    model: Annotated[Path, typer.Argument(help="A model.crest written by `inundation train`.")],
    gauges: Annotated[Path, typer.Argument(help="Gauge readings; the latest row is now.")],
    rain: Annotated[Path | None, build_option("FILE", "Past and future basin-mean rain.")] = None,
    level: Annotated[
        Path | None, build_option("FILE", "Past and future sea level, for a coastal model.")
    ] = None,
    inflow: Annotated[
        Path | None, build_option("FILE", "Past and future total inflow, for a river model.")
    ] = None,
    rain_interval: Annotated[
        Literal["starting", "ending", "cumulative"] | None,
        typer.Option(help="The interval of each rain value; required for depths in mm."),
    ] = None,
    timezone: Annotated[str | None, build_option("ZONE", "Of dates that state none.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="For dates such as 01/02/2024.")
    ] = None,
    decimal: DecimalOption = None,
    out: OutOption = Path("forecast"),
    overwrite: OverwriteOption = False,
) -> None:
    """Map the depth now and for the next 24 hours from gauge readings."""
    from crestline.inundation import predict_inundation

    result = predict_inundation(
        model,
        gauges,
        rain=rain,
        level=level,
        inflow=inflow,
        rain_interval=rain_interval,
        timezone=timezone,
        day_first=day_first,
        decimal=decimal,
        out=out,
        overwrite=overwrite,
    )
    print(result)
