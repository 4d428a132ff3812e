"""`koopmake fit`"""

from pathlib import Path

from koopmake.commands.paths import require_safe_output
from koopmake.data.trajectories import trajectories_of
from koopmake.fitting.settings import Fitting
from koopmake.netcdf import write_dataset


def run(paths: list[Path], output: Path, settings: Fitting) -> None:
    require_safe_output(output, paths)
    data = trajectories_of(paths, settings)
    # Imported only now, so that bad data is refused at once.
    from koopmake.fitting.fit import checkpoint_in, fit_dataset

    with checkpoint_in(output.parent, data, settings) as checkpoint:
        model = fit_dataset(data, settings, name=output.name, checkpoint=checkpoint, is_watched=True)
        write_dataset(model.assign_attrs(data=", ".join(path.name for path in paths)), output)
    print(f"Wrote {output}.")
