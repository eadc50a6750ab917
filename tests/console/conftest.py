import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.helpers import COMMAND


@pytest.fixture(scope="session")
def console():
    """A context in which `aerodet ui` runs. It gives the address with the token."""

    @contextmanager
    def context(port=0):
        with subprocess.Popen([*COMMAND, "ui", "--port", str(port), "--json"], stdout=subprocess.PIPE) as process:
            try:
                yield json.loads(b"".join(process.stdout.readline() for _ in range(3)))["url"]
            finally:
                process.terminate()

    return context


@pytest.fixture(scope="module")
def page():
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=240_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.set_default_timeout(60_000)
        page.faults = []
        page.on("pageerror", lambda error: page.faults.append(error))
        yield page
