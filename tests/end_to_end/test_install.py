"""The package as users get it, run away from the checkout. Its dependencies are borrowed from this environment."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.helpers import aerodet_json

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_an_installed_package_runs_the_main_job(source, home, visdrone_folder, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
        requirement = next(tmp_path.glob("*.whl"))

    venv.create(environment := tmp_path / "an environment")
    python = environment / "bin" / "python"
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([python, "-m", "pip", "install", *options, requirement], check=True)
    location = subprocess.check_output([python, "-c", "import aerodet.assets as a; print(a.MODELS)"], cwd=tmp_path)
    assert Path(location.decode().strip()).is_relative_to(packages)

    arguments = ["--detectors", "scout-n", "--epochs", 1, "--set", "width=0.125", "--set", "image_size=128"]
    result = aerodet_json(
        "run", "--data", visdrone_folder, *arguments, command=[python.with_name("aerodet")], cwd=tmp_path
    )
    assert result["champion"] in result["detectors"]
    code = "from aerodet.config.experiments import Study; from aerodet.console.site import Site; "
    code += "Study.of('necks', 'demo'); Site(None, None).page('error.html', message='')"
    subprocess.run([python, "-c", code], cwd=tmp_path, check=True)
