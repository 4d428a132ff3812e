"""The diff as one HTML file that needs no network."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path

from jinja2 import Environment, PackageLoader
from PIL import Image

from koopmake.diff.comparison import Comparison
from koopmake.diff.lineage import causes
from koopmake.files import replacing


def _data_uri(image: Image.Image) -> str:
    png = BytesIO()
    image.save(png, "png")
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"


def write_page(comparisons: list[Comparison], old: Path, new: Path, path: Path) -> None:
    templates = Environment(loader=PackageLoader("koopmake.diff", ""), autoescape=True)
    templates.filters["data_uri"] = _data_uri
    worst_first = sorted(comparisons, key=lambda each: (each.agrees, not each.detail))
    html = templates.get_template("page.html").render(comparisons=worst_first, old=old, new=new, causes=causes)
    with replacing(path) as partial:
        partial.write_text(html, encoding="utf-8")
