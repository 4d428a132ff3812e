"""`koopmake run`"""

import os
import sys
from pathlib import Path
from typing import NoReturn

PACKAGE = Path(__file__).parents[1]


def run(arguments: list[str]) -> NoReturn:
    # A wheel carries the workflow inside the package. An editable install leaves it in the checkout.
    home = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
    located = [
        str(home / word) if word.startswith("workflow/profiles/") and not Path(word).exists() else word
        for word in arguments
    ]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", f"{home}/workflow/Snakefile", *located])
