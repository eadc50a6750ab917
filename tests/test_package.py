import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import aerodet

ROOT = Path(__file__).parents[1]


def modules_after(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_importing_the_package_or_its_command_loads_nothing_heavy():
    assert not modules_after("import aerodet.cli") & {"numpy", "torch", "mlflow", "ray", "kfp", "pydantic"}


def test_predicting_does_not_load_torch_or_mlflow():
    assert not modules_after("import aerodet; aerodet.predict") & {"torch", "mlflow", "ray"}


def test_every_public_name_resolves():
    assert all(callable(getattr(aerodet, name)) for name in aerodet.__all__)


def test_the_compiled_pipeline_is_current(tmp_path):
    subprocess.run([sys.executable, "-m", "pipelines", tmp_path], cwd=ROOT, check=True)
    fresh, committed = (
        {file.name: list(yaml.load_all(file.read_text(), yaml.CSafeLoader)) for file in folder.glob("*.yaml")}
        for folder in (tmp_path, ROOT / "pipelines")
    )
    assert fresh == committed, "run `make pipelines`"


def test_no_step_is_cached_by_its_arguments():
    assert {"enableCache: true" in file.read_text() for file in ROOT.glob("pipelines/*.yaml")} == {False}


@pytest.mark.parametrize("package", ["api", "steps", "console"])
def test_telemetry_is_off_before_any_module_that_could_load_mlflow(package):
    assert "aerodet.platform" in modules_after(f"import aerodet.{package}")
