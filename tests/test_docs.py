"""The manual's examples."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml

from aerodet.cli.app import app
from aerodet.config.experiments import Sweep
from tests.helpers import aerodet

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    for file, heading in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if heading else [""]
        assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    for line in re.findall(r"^aerodet (.*)", "".join(blocks(page, "sh")), re.MULTILINE):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("aerodet", words)


def test_the_space_is_valid():
    (text,) = blocks(ROOT / "docs/sweeps.md", "yaml")
    assert Sweep.of(yaml.safe_load(text), "demo").trials == 16


@pytest.mark.slow
def test_the_python_examples_run(home, tmp_path):
    def run(page):
        for code in blocks(ROOT / "docs" / page, "python"):
            subprocess.run([sys.executable, "-c", code.replace("minutes=0.5", "epochs=1")], cwd=tmp_path, check=True)

    run("python.md")
    (tmp_path / "street.jpg").write_bytes(next(home.glob("runs/*/predictions.jpg")).read_bytes())
    aerodet("pull", "demo", "--out", "visdrone-model", cwd=tmp_path)
    aerodet("export", "demo", "--format", "int8", "--most-loss", 1, "--out", "visdrone-int8", cwd=tmp_path)
    run("prediction.md")
