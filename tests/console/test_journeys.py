"""Headless Chromium, with the real pipelines behind it."""

import shlex
import zipfile
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import aerodet as api
from aerodet.config.experiments import Sweep
from aerodet.platform.run import Run
from aerodet.platform.workspace import Workspace

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture(scope="module", autouse=True)
def _workspace(using, page):
    with using({}):
        yield
    assert not page.faults


def fill_run(page, data, name, epochs):
    page.get_by_role("navigation").get_by_role("link", name="New run").click()
    page.get_by_label("Where it is").fill(str(data))
    for detector in ("mfefnet", "mfp-yolo"):
        page.get_by_role("checkbox", name=detector).uncheck()
    page.get_by_label("Epochs").fill(str(epochs))
    page.get_by_label("Name").fill(name)
    page.get_by_label("Settings").fill("width=0.25 train.checkpoint_seconds=0.5")


def test_submit_a_run_try_its_champion_and_download_it(console, page, visdrone_folder, tmp_path):
    with console() as url:
        page.goto(url)
        expect(page.get_by_text("No runs yet")).to_be_visible()
        fill_run(page, visdrone_folder, "first", "many")
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#error-epochs")).to_contain_text("whole number")
        page.get_by_label("Epochs").fill("4")
        page.get_by_role("button", name="Check the data").click()
        expect(page.locator("#check")).to_contain_text("This visdrone data can be used")
        page.get_by_role("button", name="Start").press("Enter")
        expect(page.locator("h1")).to_contain_text("running")

    with console(urlsplit(url).port):  # the run and the page both outlive the console
        expect(page.locator("h1")).to_contain_text("finished")
        expect(page.get_by_role("img", name="loss against step")).to_be_visible()
        page.get_by_role("link", name="first/1").click()
        page.locator("[type=file]").set_input_files(next(visdrone_folder.glob("*val/images/*")))
        expect(page.locator("#try rect").first).to_be_attached()
        page.get_by_role("slider").press("End")
        expect(page.locator("#try rect")).to_have_count(0)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    assert len(api.load(tmp_path / "first-1")(next(visdrone_folder.glob("*val/images/*")))) > 0


def test_launch_a_sweep_and_see_it_ranked(console, page, visdrone_folder):
    with console() as url:
        page.goto(url)
        page.get_by_role("link", name="New sweep").click()
        page.get_by_label("Where it is").fill(str(visdrone_folder))
        page.get_by_label("Space").select_option("gamma")
        expect(page.get_by_label("loss.gamma from")).to_have_value("0")
        page.get_by_label("Space").select_option("scout")
        page.get_by_label("train.lr from").fill("0.01")
        page.get_by_label("train.lr to").fill("0.011")
        page.get_by_label("Trials").fill("3")
        page.get_by_label("Epochs", exact=True).fill("1")
        page.get_by_label("Settings").fill("width=0.25")
        page.keyboard.press("Tab")
        expect(page.locator("#command")).to_contain_text("--epochs 1 --trials 3 --set width=0.25")
        command = shlex.split(page.locator("#command").inner_text())
        page.get_by_role("button", name="Start").click()

        expect(page.locator("h1")).to_contain_text("finished")
        expect(page.locator("#ranking tbody tr")).to_have_count(3)
        expect(page.locator("#ranking tbody tr").first).to_contain_text("finished")
        expect(page.locator("#ranking").get_by_text("train.lr=0.01")).to_have_count(2)
        asked = Run(Workspace(), page.url.rpartition("/")[2]).request
        assert asked == Sweep.of(command[2], visdrone_folder, trials=3, epochs=1, settings={"width": 0.25})
        page.get_by_role("link", name="Sweep report").click()
        expect(page.get_by_role("heading", name="Parallel coordinates")).to_be_visible()


def test_a_form_that_is_filled_in_before_its_script_arrives_is_checked(console, page):
    with console() as url:
        page.goto(url)
        held = []
        page.route("**/console.js", lambda route: held.append(route), times=1)
        with page.expect_request("**/console.js"):
            page.get_by_role("link", name="New sweep").click()
        page.get_by_label("Space").select_option("gamma")
        held[0].continue_()
        expect(page.get_by_label("loss.gamma from")).to_have_value("0", timeout=30_000)


def test_cancel_a_run_and_resume_it(console, page, visdrone_folder):
    with console() as url:
        page.goto(url)
        fill_run(page, visdrone_folder, "third", 10)
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_role("progressbar", name="Training scout-n")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("h1")).to_contain_text("cancelled")
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("h1")).to_contain_text("finished")
        expect(page.locator(".notes")).to_contain_text("resumed at step")
