"""Which edits of the source change a trained model's digest, on a copy of the real source."""

import shutil

import pytest

from koopmake.storage import definitions, fingerprint
from koopmake.storage.fingerprint import code_fingerprint, words_in
from project import ROOT, plan

MODELS = "models/ks-dt0.25-r21.nc", "models/burgers-equivariant.nc", "lorenz/reservoir-tuned.nc"
RATES = "    return np.full(count, settings.learning_rate)"
NEW_OPTION = [
    ("koopman/settings", "    stable: bool = False\n", "    stable: bool = False\n    halved: bool = False\n"),
    ("koopman/training/schedule", RATES, f"    if settings.halved:\n        return np.ones(count)\n{RATES}"),
]


@pytest.fixture
def changed(tmp_path, monkeypatch):
    """Make edits, and give the models whose digest they changed."""

    def digests():
        for module in (definitions, fingerprint):
            for function in vars(module).values():
                getattr(function, "cache_clear", bool)()
        return dict(zip(MODELS, map(plan().digest, MODELS), strict=True))

    def edit(*edits):
        before = digests()
        for module, old, new in edits:
            path = tmp_path / f"koopmake/{module}.py"
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new, 1) if old else path.read_text() + new)
        return [model for model, digest in digests().items() if digest != before[model]]

    shutil.copytree(ROOT / "src/koopmake", tmp_path / "koopmake", ignore=shutil.ignore_patterns("__pycache__"))
    with monkeypatch.context() as patch:
        patch.setattr(definitions, "SOURCE", tmp_path)
        yield edit
    digests()


HARMLESS = {
    "a message": [
        ("koopman/training/trainer", "Lower its learning_rate", "Try {self.name} again with another rate"),
        ("forecast/reservoir", '"lower the size"', '"use fewer units"'),
        ("settings", "Did you mean", "Perhaps"),
    ],
    "progress": [
        ("koopman/training/supervision", "{remaining} left", "{remaining} to go"),
        ("koopman/training/supervision", "PROGRESS_SECONDS = 15.0", "PROGRESS_SECONDS = 5.0"),
        (
            "koopman/training/trainer",
            "        plan = jax",
            "        if first:\n            print(first)\n        plan = jax",
        ),
    ],
    "a moved and renamed definition": [
        ("koopman/training/soap", "MEMORY = 0.99\n", "from koopmake.storage.repeats import RECALL as MEMORY\n"),
        ("storage/repeats", "", "\nRECALL = 0.99\n"),
    ],
    "a new definition": [("koopman/losses", "", "\ndef errors(model):\n    return regulariser(model)\n")],
    "a new equation": [
        ("systems/equations", '    "ks": ', '    "wave": Equation(1.0, _drift, None, False),\n    "ks": ')
    ],
    "a new architecture": [
        ("koopman/settings", '    "linear": ', '    "other": "koopmake.storage.repeats:random_stream",\n    "linear": ')
    ],
    "an option that is off": NEW_OPTION,
}


@pytest.mark.parametrize("kind", HARMLESS)
def test_what_cannot_change_the_weights_retrains_nothing(changed, kind):
    assert changed(*HARMLESS[kind]) == []


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("data/scoring", "FLOOR = 1e-5", "FLOOR = 2e-5"), MODELS),  # both kinds of model are scored there
        (("data/scoring", "(estimate - target) ** 2", "(estimate - target) ** 4"), MODELS),
        (("koopman/losses", "part.shape[-1]) for part", "part.shape[-2]) for part"), MODELS[:2]),
        (("koopman/coordinates/networks", "states + output", "states - output"), MODELS[:2]),
        (("koopman/coordinates/invertible", "SEGMENTS = 64", "SEGMENTS = 32"), MODELS[1:2]),
        (("koopman/dynamics", "self.matrix @ self.matrix", "self.matrix"), MODELS[:2]),
        (("koopman/training/schedule", "import numpy as np", "import jax.numpy as np"), MODELS[:2]),
        (("koopman/training/soap", "", "\njax.config.update('jax_enable_x64', True)\n"), MODELS[:2]),
        (("systems/equations", "k**2 - k**4", "k**2 - 2 * k**4"), MODELS[:1]),
        (("forecast/reservoir", "NEIGHBOURS = 6", "NEIGHBOURS = 7"), MODELS[2:]),
    ],
)
def test_a_constant_a_method_a_helper_or_an_import_retrains_what_reaches_it(changed, edit, expected):
    assert changed(edit) == list(expected)


def test_an_option_counts_once_settings_or_code_switch_it_on(changed):

    changed(*NEW_OPTION)
    assert changed(("koopman/training/schedule", "np.ones(count)", "np.zeros(count)")) == []
    run = (plan().job(MODELS[0]).run,)
    assert code_fingerprint(run, words_in({"training": {"halved": True}})) != code_fingerprint(run)
    changed(("studies/paper/jobs", '["training"])', '["training"], halved=True)'))
    assert changed(("koopman/training/schedule", "np.zeros(count)", "np.ones(count)")) == list(MODELS[:2])
