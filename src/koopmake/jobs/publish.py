"""`python -m koopmake.jobs.publish FOLDER FILE...`: copy the active preset's files to where users look."""

import sys
from pathlib import Path

from koopmake.exits import exit_on_user_error
from koopmake.files import copy_whole

if __name__ == "__main__":
    folder, *files = map(Path, sys.argv[1:])
    with exit_on_user_error():
        copy_whole(files, [folder / file.name for file in files])
