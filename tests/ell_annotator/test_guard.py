"""Who may use the page. Servers here listen on the loopback address only."""

import http.client
from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient

from ell_annotator.app import create_app
from ell_annotator.backend import Phase
from ell_annotator.config import AnnotatorConfig
from ell_annotator.guard import MAX_BODY_BYTES, TOKEN_VARIABLE, Access
from ell_annotator.server import PageServer, link
from ell_core.errors import ConfigError
from support.page import Client, ask, human_labels, view

PAUSE = {"command": "pause"}


@pytest.fixture(scope="module")
def human():
    with human_labels() as human:
        yield human


@pytest.fixture
def client(human):
    with Client(human.url) as client:
        yield client
    assert human.desk.phase is Phase.RUNNING, "a refused command went through"


def test_the_default_is_localhost_without_a_token(human, client):
    assert urlsplit(human.url).hostname == "127.0.0.1" and "token" not in human.url
    page = client.get("")
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example"},
        {"Host": "localhost.other.example", "Origin": "http://localhost.other.example"},
        {"Host": "[::1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_can_neither_command_nor_look(client, headers):
    assert client.post("api/run", json=PAUSE, headers=headers).status_code == 403
    assert client.get("api/live", headers=headers).status_code == 403


def test_a_link_from_elsewhere_opens_the_page(client):
    assert client.get("", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_a_form_cannot_post(client):
    as_text = {"content": '{"command": "pause"}', "headers": {"Content-Type": "text/plain"}}
    assert client.post("api/run", **as_text).status_code == 415


def test_a_large_upload_is_refused_before_it_is_sent(human, client):
    connection = http.client.HTTPConnection(urlsplit(human.url).netloc)
    headers = {"Content-Type": "application/json", "Content-Length": str(MAX_BODY_BYTES + 1)}
    connection.request("POST", "/api/run", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()
    unsized = iter([b'{"command": "pause"}'])
    assert client.post("api/run", content=unsized).status_code == 411


@pytest.mark.parametrize(
    "edit",
    [
        {"tool": "spray"},
        {"tool": "brush", "class_id": 1, "points": [[1e9, 0]], "radius_px": 2},
        {"tool": "brush", "class_id": 200, "points": [[1, 0]], "radius_px": 2},
        {"tool": "polygon", "class_id": 1, "points": [[0, 0], [5, 5]]},
        {"tool": "surface", "class_id": 1, "points": [[0, 0]] * 5000},
        {"tool": "accept", "guess": "never shown"},
    ],
)
def test_a_bad_edit_is_refused_in_one_line(human, client, edit):
    refusal = client.post(f"api/sheets/{ask(human, view())}/edits", json=edit)
    assert refusal.status_code == 422 and len(refusal.text.splitlines()) == 1
    assert not human.perception.label_ids()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7", "robot.example"])
def test_any_other_address_requires_the_token(human, host):
    """The application is called directly: nothing listens on these addresses."""
    access = Access.for_host(host, None)
    assert access.token != Access.for_host(host, None).token
    assert link(access, 8642).endswith(f":8642/?token={access.token}")
    tablet = TestClient(create_app(human.desk, access), base_url="http://192.0.2.7:8642")
    for path in ("/", "/main.js", "/api/state", "/api/live", "/?token=wrong", "/?token=é"):
        assert tablet.get(path).status_code == 401
    assert tablet.post("/api/run", json=PAUSE).status_code == 401
    assert tablet.get("/api/live", headers={"Authorization": f"Bearer {access.token}"}).is_success
    opened = tablet.get("/", params={"token": access.token})
    assert opened.is_success and "token" not in str(opened.url)
    assert "HttpOnly" in opened.history[0].headers["Set-Cookie"]
    assert tablet.get("/api/state").is_success
    assert tablet.get("/api/state", headers={"Host": "other.example"}).status_code == 403


def test_the_users_own_token_guards_localhost_too(human, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(ConfigError, match="at least 16"):
        PageServer(human.desk, AnnotatorConfig(page_port=0))
    monkeypatch.setenv(TOKEN_VARIABLE, "a phrase; with & and é in it")
    server = PageServer(human.desk, AnnotatorConfig(page_port=0))
    with Client(server.url) as client:
        statuses = [client.get(url).status_code for url in ("api/state", server.url, "api/state")]
    server.close()
    assert statuses == [401, 303, 200]


def test_a_port_in_use_is_explained(human):
    with pytest.raises(ConfigError, match=r"in use.*page_port"):
        PageServer(human.desk, AnnotatorConfig(page_port=urlsplit(human.url).port))
