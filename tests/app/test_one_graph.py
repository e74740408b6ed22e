"""Links and series, from the command line to predictions. tests/manual has a node task."""

import pandas as pd

from tests.one_graph.made import as_tables, communities, diffusion, write

SAVED = "arch=kipf", "classifier=ridge", "save_model=true", "hydra.run.dir=job"
PREDICT = "predict", "job", "edges.csv", "-o", "out.csv"


def test_a_link_model_ranks_pairs_within_a_community_first(command, tmp_path):
    write(tmp_path, *as_tables(communities()))
    reading = "dataset=file", "dataset.path=edges.csv", "dataset.nodes=nodes.csv", "task.level=link"
    done = command(*reading, *SAVED, "protocol.folds=2")
    assert done.status == 0, done.err
    pairs = pd.DataFrame([(u, v) for u in range(6) for v in range(6, 30)], columns=["from", "to"])
    pairs.map("n{}".format).to_csv("pairs.csv", index=False)
    done = command(*PREDICT, "--nodes", "nodes.csv", "--pairs", "pairs.csv")
    assert done.status == 0, done.err
    linked = pd.read_csv("out.csv").filter(like="probability").iloc[:, -1]
    together = pairs["from"] % 3 == pairs["to"] % 3
    assert linked[together].mean() > linked[~together].mean() + 0.2


def test_a_series_is_inspected_and_forecast(command, tmp_path):
    edges, series = diffusion()
    write(tmp_path, edges)
    series.to_csv("series.csv", index=False)
    assert "values" in command("inspect", "edges.csv", "dataset.series=series.csv").out
    done = command("dataset=file", "dataset.path=edges.csv", "dataset.series=series.csv", *SAVED)
    assert done.status == 0, done.err
    assert done.results[0]["metrics"]["r2"] > 0
    done = command(*PREDICT, "--series", "series.csv")
    assert done.status == 0, done.err
    predicted = pd.read_csv("out.csv")["prediction"]
    assert len(predicted) == (len(series) - 3) * 6  # from the fifth time to the one after the last
    assert abs(predicted.mean() - series.to_numpy().mean()) < 2
