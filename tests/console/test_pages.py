"""The console over plain HTTP: who gets in, and what a form says."""

import html
import re
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from aerodet.config.request import Request
from aerodet.platform.run import Activity, Failure, Run
from aerodet.platform.workspace import Workspace

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def url(using, console):
    with using({}), console() as url:
        yield url


@pytest.fixture
def root(url):
    return url.partition("/?")[0]


@pytest.fixture
def browser(url, root):
    session = requests.Session()
    assert session.get(url).url == f"{root}/"  # the token leaves the address bar
    session.headers["Origin"] = root
    return session


def test_it_listens_on_loopback_and_needs_its_token(url, root, browser):
    port = urlsplit(url).port
    assert {each.laddr.ip for each in psutil.net_connections() if each.laddr.port == port} == {"127.0.0.1"}
    for path in ("/", "/models", "/new/train", "/mlflow", "/?token=wrong", "/?token=é"):
        assert requests.get(root + path).status_code == 401
    assert requests.get(url, headers={"Host": f"other.example:{port}"}).status_code == 400
    assert browser.get(root, headers={"Host": f"127.0.0.1:{port}@other.example"}).status_code == 400


@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null", None])
def test_another_sites_page_cannot_submit(root, browser, origin):
    before = len(Workspace().tracker.runs())
    assert browser.post(f"{root}/new/train", {"action": "start"}, headers={"Origin": origin}).status_code == 403
    assert len(Workspace().tracker.runs()) == before


def test_uploads_have_a_limit(root, browser):
    assert "limit of 1 MB" in browser.post(f"{root}/new/train", b"x" * (2**20 + 1)).text
    assert browser.post(f"{root}/models/x/1/try", bytes(32 * 2**20 + 1)).status_code == 413


@pytest.mark.parametrize(
    ("pipeline", "form", "expected"),
    [
        ("train", {"data": "/no/where", "settings": "loss.boxes=1"}, {"data": "no folder", "settings": "nearest"}),
        ("train", {"detectors": "", "workers": "0"}, {"detectors": "at least one", "workers": "above 0"}),
        ("train", {"epochs": "1", "minutes": "1", "name": MARKUP}, {"minutes": "not both", "name": MARKUP}),
        ("train", {"settings": "a='"}, {"settings": "cannot be read"}),
        ("sweep", {"shown_space": "scout", "low:loss.box": "50"}, {"own_space": "below high"}),
        ("sweep", {"space": "gamma", "detector": "scout-n"}, {"detector": "no effect"}),
        ("study", {"study": "necks", "settings": "neck.kind=pan"}, {"settings": "varies"}),
    ],
)
def test_a_mistake_shows_beside_its_field_and_nothing_starts(root, browser, pipeline, form, expected):
    answer = browser.post(f"{root}/new/{pipeline}", form | {"action": "start"})
    errors = dict(re.findall(r'id="error-(\w+)"[^>]*>([^<]+)<', answer.text))
    assert answer.status_code == 422 and errors.keys() == expected.keys()
    assert all(expected[key] in html.unescape(errors[key]) for key in expected)
    assert MARKUP not in answer.text


def test_a_run_shows_that_it_waits_and_why_it_failed_with_names_as_text(root, browser):
    run = Run.create(Workspace(), Request.checked(f"/data/{MARKUP}", name="plain"))
    run.say(MARKUP)
    run.put(Activity(label="Waiting"))
    assert "for its turn" in browser.get(root).text
    assert "Waiting for another run" in browser.get(f"{root}/runs/{run.id}").text
    run.put(Failure(message=MARKUP))
    run.workspace.tracker.set_status(run.id, "FAILED")
    page = browser.get(f"{root}/runs/{run.id}").text
    assert page.count(html.escape(MARKUP)) == 3 and MARKUP not in page and "Resume" in page
    for path in (f"runs/{run.id}/files/request.json", f"runs/{'0' * 32}", "runs/x", "models/none", "new/other"):
        assert browser.get(f"{root}/{path}").status_code == 404


def test_it_starts_mlflows_ui(root, browser):
    link = browser.get(f"{root}/mlflow", params={"model": "scenes"}, allow_redirects=False).headers["location"]
    assert link.endswith("/#/models/scenes") and "MLflow" in requests.get(link).text
