import re
import runpy

import numpy as np

from project import ROOT, plan


def test_the_forecaster_example_runs_and_is_right(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/forecasters.md").read_text(), re.DOTALL)[1]
    names = {}
    exec(code, names)
    np.testing.assert_allclose(names["future"][:, 0], np.sin(0.05 * np.arange(2000, 2500)), atol=1e-4)


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_gallery_and_every_table_of_results_show_todays_reference():
    pages = runpy.run_path(str(ROOT / "docs/write_gallery.py"))["pages"]()
    assert [page.name for page, text in pages.items() if page.read_text(encoding="utf-8") != text] == [], (
        "run docs/write_gallery.py"
    )
    assert all(f"{result.name}.png" in pages[ROOT / "docs/gallery.md"] for result in plan().results if result.drawing)
