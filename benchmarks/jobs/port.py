"""`crestline port`: fitting and replaying."""

from benchmarks import harbours
from benchmarks.rows import BenchmarkTask, Peer, register_benchmark


@register_benchmark("port fit", 365, 50 * 365, unit="days")
def prepare_fit(days, directory):
    harbours.write_port_files(directory, days)
    yield BenchmarkTask(
        "port fit port.toml --out {out}",
        "from crestline.port import fit_port\nfit_port('port.toml')",
        # UTide would need tens of gigabytes for the long record.
        Peer.from_script("UTide, one tide alone", "tide", "harbour.csv", "54.5")
        if days < 999
        else None,
    )


@register_benchmark("port fit --recipe sparse --full", 75, unit="days", slow=[750])
def prepare_protocol(days, directory):
    harbours.write_sparse_port(directory, days // 75)
    yield BenchmarkTask(
        "port fit port.toml --recipe sparse --full --out {out}",
        "from crestline.port import fit_port\n"
        "fit_port('port.toml', recipe='sparse', full=True, jobs=-1)",
    )


@register_benchmark("port replay, flood map", 1, 13, unit="DEM refinements")
def prepare_flood_map(refinement, directory):
    harbours.write_flood_map_port(directory, refinement)
    harbours.write_model(directory)
    yield BenchmarkTask(
        "port replay model.crest port.toml --from 2020-01-01 --out {out}",
        "from crestline.port import replay_port\n"
        "replay_port('model.crest', 'port.toml', start='2020-01-01').assets",
    )


@register_benchmark("port replay", 30, 10 * 365, unit="days")
def prepare_replay(days, directory):
    harbours.write_port_files(directory, days)
    harbours.write_model(directory)
    yield BenchmarkTask(
        "port replay model.crest port.toml --from 2020-01-01 --out {out}",
        "from crestline.port import replay_port\n"
        "replay_port('model.crest', 'port.toml', start='2020-01-01')",
    )
