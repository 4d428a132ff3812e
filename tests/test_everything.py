"""Every figure and table, on the smoke preset."""

import subprocess
import sys

import pandas as pd
import pypdfium2

from project import ROOT, plan


def test_everything_builds_and_is_reported(project):
    subprocess.run([sys.executable, ROOT / "tests/build_in_one_process.py"], cwd=project.root, check=True)
    assert "lorenz/mathieu.nc" in project.rebuilt("--forcerun", "results/smoke/lorenz/mathieu.nc")
    names = [result.name for result in plan(preset="smoke").results if result.drawing]
    assert {f"fig{number}" for number in range(1, 19)} < set(names)
    for name in names:
        pdf = project.root / f"results/figures/{name}.pdf"
        assert "SMOKE TEST" in pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range()
        assert b"/FontFile2" in pdf.read_bytes()
        assert b"/Type3" not in pdf.read_bytes()

    tables = project.root / "results/tables"
    claims = pd.read_csv(tables / "claims.csv")
    assert set(claims.source) == {"Gin et al.", "Zhang"}
    assert claims[["rule", "verdict"]].notna().all(axis=None)
    assert not claims.duplicated(["where", "claim"]).any()
    assert len(pd.read_csv(tables / "homotopy.csv")) == 4
    assert set(pd.read_csv(tables / "lorenz_inverse.csv").method) == {"feed-forward", "lstm", "shooting"}
    times = pd.read_csv(tables / "lorenz_vpt.csv")
    assert " ".join(times.columns) == "method variant noise parameters vpt_mean vpt_std vpt_lyapunov published cut_off"
    assert (times.cut_off[times.vpt_mean > 0.999] > 0).all()  # the smoke window is 1

    accuracy = pd.read_csv(tables / "beyond_accuracy.csv").set_index("model")
    assert accuracy.index.value_counts().to_dict() == {"published": 10, "reproduced": 10, "beyond": 5, "DMD": 5}
    assert "cpu_seconds" not in accuracy
    assert accuracy.loc["beyond"].notna().all(axis=None)
    cost = pd.read_csv(tables / "cost.csv")
    assert list(cost.columns) == ["target", "cpu_seconds", "peak_mb"]
    assert len(cost) == len(plan(preset="smoke").all_digests())
    assert (cost.set_index("target").filter(regex="models/|fig18.pdf", axis=0) > 0).all(axis=None)

    project.snakemake("renew_reference")
    (project.smoke / "figures/left_over-report.pdf").write_bytes((project.smoke / "figures/fig1.pdf").read_bytes())
    assert f"{len(plan().results)} identical" in project.snakemake("check")
    project.snakemake("--report", "report.html")
    report = (project.root / "report.html").read_text()
    assert all(f"{name}.pdf" in report for name in names)
    assert "learning_rate" in report
