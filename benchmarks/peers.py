"""What an engineer would assemble without Crestline. Each script imports only what it needs.

python -m benchmarks.peers SCRIPT ARGUMENTS
"""

import sys

import numpy as np
import pandas as pd

QUIET = {"thread_count": 1, "verbose": False, "allow_writing_files": False}


def create_catboost(**settings):
    from catboost import CatBoostRegressor

    return CatBoostRegressor(**settings, **QUIET)


def tune_catboost(X, y, seed=0, trials=60):
    """Tune CatBoost with Optuna on five folds, and fit it to all rows."""
    import optuna
    from sklearn.model_selection import KFold

    def compute_rmse(trial):
        settings = {
            "depth": trial.suggest_int("depth", 4, 10),
            "iterations": trial.suggest_int("iterations", 100, 1000),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "l2_leaf_reg": trial.suggest_float("l2_leaf_reg", 1, 10),
        }
        errors = [
            create_catboost(**settings).fit(X[train], y[train]).predict(X[test]) - y[test]
            for train, test in KFold(5, shuffle=True, random_state=seed).split(X)
        ]
        return np.sqrt(np.mean(np.concatenate(errors) ** 2))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    search.optimize(compute_rmse, n_trials=trials)
    return create_catboost(**search.best_params).fit(X, y)


def run_study(path, target):
    import shap

    table = pd.read_csv(path)
    inputs = table.drop(columns=target).to_numpy()
    model = tune_catboost(inputs, table[target].to_numpy())
    shap.TreeExplainer(model).shap_interaction_values(inputs)


def predict_cases(model, path):
    cases = pd.read_csv(path)
    cases.assign(prediction=create_catboost().load_model(model).predict(cases)).to_csv(sys.stdout)


def explain_cases(model, path):
    from catboost import Pool

    values = (
        create_catboost()
        .load_model(model)
        .get_feature_importance(Pool(pd.read_csv(path)), "ShapValues")
    )
    pd.DataFrame(values).to_csv(sys.stdout)


def predict_tide(path, latitude):
    """Fit and predict the tide only, without quality control, surge or alerts."""
    import utide

    levels = pd.read_csv(path, comment="#", index_col=0, parse_dates=True).iloc[:, 0]
    hourly, options = levels.iloc[::4], {"trend": False, "conf_int": "none", "verbose": False}
    solved = utide.solve(hourly.index.values, hourly.values, lat=float(latitude), **options)
    utide.reconstruct(levels.index.values, solved, min_SNR=0, verbose=False)


if __name__ == "__main__":
    scripts = {
        "study": run_study,
        "predict": predict_cases,
        "explain": explain_cases,
        "tide": predict_tide,
    }
    scripts[sys.argv[1]](*sys.argv[2:])
