"""`crestline study`."""

from functools import cache

from benchmarks.rows import BenchmarkTask, Peer, register_benchmark
from benchmarks.tables import generate_overtopping_table, generate_table
from crestline import study

IMPORTS = "from crestline.study import design_crest, load_model, propose_tests, what_if\n"


def build_fit_task(rows, directory, recipe=None, peer=None):
    generate_table(rows).to_csv(directory / "tests.csv", index=False)
    flags = "--feature a --feature b --feature c --feature d"
    if recipe:
        flags += f" --recipe {recipe}"
    return BenchmarkTask(
        f"study fit tests.csv --target y {flags} --out {{out}}",
        "from crestline.study import run_studies\n"
        f"run_studies('tests.csv', target='y', features=list('abcd'), recipe={recipe!r})",
        peer,
    )


@cache
def fit_predictor():
    return study.run_study(generate_table(200), target="y", features=list("abcd")).predictor


def write_model_and_cases(rows, directory):
    fit_predictor().save(directory / "model.crest")
    generate_table(rows, seed=1).drop(columns="y").to_csv(directory / "cases.csv", index=False)


def write_peer_model(directory):
    from benchmarks.peers import create_catboost

    tests = generate_table(200)
    create_catboost().fit(tests[list("abcd")], tests.y).save_model(str(directory / "model.cbm"))


@register_benchmark("study fit", 200, 2000, unit="rows", slow=[50_000])
def prepare_fit(rows, directory):
    tuned = Peer.from_script("Optuna, CatBoost, shap", "study", "tests.csv", "y", slow=True)
    yield build_fit_task(rows, directory, peer=tuned if rows <= 2000 else None)


@register_benchmark("study fit --recipe dike-runup", 100, unit="rows", slow=[1800])
def prepare_dike_recipe(rows, directory):
    yield build_fit_task(rows, directory, "dike-runup")


@register_benchmark("study fit --recipe landslide", 100, unit="rows", slow=[2700])
def prepare_landslide_recipe(rows, directory):
    yield build_fit_task(rows, directory, "landslide")


@register_benchmark("study predict", 10, 100_000, unit="rows", slow=[1_000_000])
def prepare_predict(rows, directory):
    write_model_and_cases(rows, directory)
    write_peer_model(directory)
    yield BenchmarkTask(
        "study predict model.crest cases.csv",
        IMPORTS + "load_model('model.crest').predict('cases.csv')",
        Peer.from_script(
            "CatBoost, with no interval or domain", "predict", "model.cbm", "cases.csv"
        ),
    )


@register_benchmark("study explain", 10, 100_000, unit="rows")
def prepare_explain(rows, directory):
    write_model_and_cases(rows, directory)
    write_peer_model(directory)
    yield BenchmarkTask(
        "study explain model.crest cases.csv",
        IMPORTS + "load_model('model.crest').explain('cases.csv')",
        Peer.from_script("CatBoost's SHAP", "explain", "model.cbm", "cases.csv"),
    )


@register_benchmark("study what-if", 1, 2, unit="varied")
def prepare_what_if(inputs, directory):
    fit_predictor().save(directory / "model.crest")
    names = "ab"[:inputs]
    yield BenchmarkTask(
        f"study what-if model.crest --limit 3 --out {{out}} --vary {' --vary '.join(names)}",
        IMPORTS + f"what_if(load_model('model.crest'), {dict.fromkeys(names)}, limit=3)",
    )


@register_benchmark("study crest", 0, 1, unit="models")
def prepare_crest(model_count, directory):
    """Design a dike by EurOtop, alone and beside a model of 200 synthetic overtopping tests."""
    model_argument, model_expression = "", "None"
    if model_count:
        tests = generate_overtopping_table(200)
        study.run_study(tests, target="q", scale_by="Hm0").predictor.save(directory / "dike.crest")
        model_argument, model_expression = "dike.crest", "load_model('dike.crest')"
    yield BenchmarkTask(
        f"study crest {model_argument} --discharge 1l/s/m"
        " --wave-height 2.5 --period 7 --cot-slope 3",
        IMPORTS + f"design_crest({model_expression}, discharge='1 l/s/m', "
        "wave_height=2.5, period=7, cot_slope=3)",
    )


@register_benchmark("study next", 5, 50, unit="tests")
def prepare_next(count, directory):
    fit_predictor().save(directory / "model.crest")
    yield BenchmarkTask(
        f"study next model.crest --count {count}",
        IMPORTS + f"propose_tests(load_model('model.crest'), {count})",
    )
