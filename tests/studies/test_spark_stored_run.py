"""The Spark study's stored run, and the figures that its prose and its page quote."""

import re

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from jobads.notebooks.export import get_headline
from jobads.notebooks.files import load_notebook
from jobads.notebooks.scripts import export_script
from tests.helpers import ROOT

NOTEBOOK_PATH = ROOT / "studies" / "spark_scaling.ipynb"
SWEEPS_PATH = ROOT / "studies" / "spark_sweeps.csv"
NOTEBOOK = load_notebook(NOTEBOOK_PATH)
CODE_CELLS = [cell for cell in NOTEBOOK.cells if cell.cell_type == "code"]
OUTPUTS = [output for cell in CODE_CELLS for output in cell.outputs]
MILLION, OUT_OF_CORE = 1_000_000, "scikit-learn-out-of-core"


def parse_table(source_fragment):
    """Return the table that the only cell with `source_fragment` displays."""
    (cell,) = [cell for cell in CODE_CELLS if source_fragment in cell.source]
    html = BeautifulSoup(cell.outputs[0].data["text/html"], "html.parser")
    rows, key = {}, ()
    for row in html.select("tbody tr"):
        labels = [int(th.text) if th.text.isdigit() else th.text for th in row.select("th")]
        key = (*key[: -len(labels)], *labels)  # outer index labels span several rows
        rows[key] = [td.text if td.text[0] in "ef<" else float(td.text) for td in row.select("td")]
    columns = [th.text for th in html.select("thead tr:first-child th")][-len(rows[key]) :]
    return pd.DataFrame(rows, index=columns).T


def find_missing_phrases(text, phrases):
    return [phrase for phrase in phrases if phrase not in " ".join(text.split())]


@pytest.fixture(scope="module")
def prose():
    return " ".join(cell.source for cell in NOTEBOOK.cells if cell.cell_type == "markdown")


def test_the_stored_run_is_complete_and_equals_its_script():
    assert export_script(NOTEBOOK) == NOTEBOOK_PATH.with_suffix(".py").read_text("utf-8")
    assert [cell.execution_count for cell in CODE_CELLS] == list(range(1, len(CODE_CELLS) + 1))
    assert not [o for o in OUTPUTS if o.output_type == "error" or o.get("name") == "stderr"]
    assert f"Python {(ROOT / '.python-version').read_text().strip()}." in OUTPUTS[0].text
    texts = [output.get("text") or output.data["text/plain"] for output in OUTPUTS]
    assert not re.search(r"(?<![\w}])/\w+/\w", " ".join(texts))


def test_the_prose_about_scores_agrees_with_the_outputs(prose):
    curve = parse_table("curve_f1 =").set_axis([1000, 3000, 9000, 22412])
    engines, variants = parse_table("baselines =").f1, parse_table("variants =").f1
    ads = parse_table("ad_scores =")
    leader = parse_table('"svm vs naive_bayes"').iloc[0]
    engine_tests, variant_tests = parse_table("engine_tests ="), parse_table("variant_tests =")
    printed = " ".join(output.get("text", "") for output in OUTPUTS)
    area = re.search(r"areaUnderROC (\S+)", printed)[1]
    class_count, test_count = re.search(r"adzuna.csv: (\d+) .* (\d+) test", printed).groups()
    assert "22,412 training rows, 2,492 test rows" in printed
    listing_f1 = variants["spark-listing", "naive_bayes"]
    phrases = [
        f"{22_412 + 2_492:,} IMDb reviews",
        f"from {curve.naive_bayes[9000]:.3f} to {curve.naive_bayes[22412]:.3f} for naive Bayes",
        f"from {curve.svm[9000]:.3f} to {curve.svm[22412]:.3f} for the SVM",
        f"right on {leader.iloc[0]:.0f} reviews, and naive Bayes alone on {leader.iloc[1]:.0f}",
        f"scores {variants['spark', 'naive_bayes']:.3f} and the listing's {listing_f1:.3f}",
        f"The result, {area}, is far from the same model's F-measure of {listing_f1:.3f}",
        *(f"accuracy of {accuracy:.3f}" for accuracy in ads.accuracy[:, "svm"]),
        f"largest category gives {ads.majority_accuracy.iloc[0]:.3f}",
        f"other {int(class_count) - 1} categories share about a fifth of the {test_count} test ads",
    ]
    assert find_missing_phrases(prose, phrases) == []

    assert (curve.svm > curve.naive_bayes).all()
    assert all(scores.max() - scores.min() < 0.005 for _, scores in engines.groupby(level=1))
    p_values = [leader.p, *engine_tests.p, *variant_tests.p]
    assert [p < 0.05 / 8 for p in p_values] == [True, *[False] * 6, True]


def test_the_prose_about_time_and_memory_agrees_with_the_outputs(prose):
    costs, ads = parse_table("cost_columns ="), parse_table("ad_scores =").seconds
    engines, variants = parse_table("baselines =").seconds, parse_table("variants =").seconds
    spark, out_of_core = costs.loc[MILLION, "spark"], costs.loc[MILLION, OUT_OF_CORE]
    wall_seconds = costs.wall_seconds.unstack()
    spark_cost, out_of_core_cost = (
        f"{cost.wall_seconds:.0f} s and {cost.peak_mb:,.0f} MB" for cost in (spark, out_of_core)
    )
    phrases = [
        f"a cap of {pd.read_csv(SWEEPS_PATH).cap_mb.max():,} MB, Spark took {spark_cost}",
        f"batches, took {out_of_core_cost}",
        f"in {spark_cost}, and the out-of-core baseline in {out_of_core_cost}",
        f"largest size, in {costs.peak_mb[200_000, 'scikit-learn']:,.0f} MB",
        f"used {spark.cpu_seconds:.0f} CPU seconds against {out_of_core.cpu_seconds:.0f}",
        "Spark took {:.0f} s, {:.0f} s and {:.0f} s".format(*wall_seconds["spark"]),
        f"It took {variants['spark', 'naive_bayes']:.1f} s",
        f"the listing {variants['spark-listing', 'naive_bayes']:.1f} s",
        "The SVM took {:.1f} s on Spark and {:.1f} s in scikit-learn".format(*ads[:, "svm"]),
    ]
    assert find_missing_phrases(prose, phrases) == []

    assert costs.index[costs.status != "finished"].tolist() == [(MILLION, "scikit-learn")]
    assert (wall_seconds["spark"] > wall_seconds[OUT_OF_CORE]).all()
    assert spark.wall_seconds / wall_seconds["spark"][200_000] == pytest.approx(5, rel=0.25)
    assert out_of_core.peak_mb < min(1000, 1.5 * costs.peak_mb[10_000, OUT_OF_CORE])
    assert engines["spark"].min() > engines.drop("spark", level=0).max()


def test_the_page_agrees_with_the_stored_measurements():
    costs = parse_table("cost_columns =")
    stored_seconds = pd.read_csv(SWEEPS_PATH).wall_seconds
    assert costs.wall_seconds.tolist() == stored_seconds.round().tolist()
    engine_names = {
        "spark": "Spark",
        "scikit-learn": "scikit-learn in memory",
        OUT_OF_CORE: "scikit-learn out of core",
    }
    ads = parse_table("ad_scores =").seconds
    phrases = [
        *(
            f"| {row_count:,} | {engine_names[engine]} | {cost.wall_seconds:.0f} "
            f"| {cost.cpu_seconds:.0f} | {cost.peak_mb:,.0f} |"
            if cost.status == "finished"
            else f"limit of {cost.peak_mb:,.0f} MB after {cost.wall_seconds:.0f} seconds"
            for (row_count, engine), cost in costs.iterrows()
        ),
        " ".join(get_headline(NOTEBOOK).split()),
        "the SVM takes {:.1f} seconds on Spark and {:.1f} in scikit-learn".format(*ads[:, "svm"]),
    ]
    assert find_missing_phrases((ROOT / "docs" / "spark.md").read_text("utf-8"), phrases) == []
