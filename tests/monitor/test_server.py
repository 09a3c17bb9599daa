"""What the server refuses. Every request goes to the test's own server, on loopback."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from fluidhost.host import Host
from fluidhost.monitor import Monitor
from fluidhost.monitor.abilities import allowed_messages, allows
from fluidhost.monitor.access import TOKEN_VARIABLE, Access
from fluidml.errors import FluidError
from fluidml.formats.files import Roots
from tests.support.browser import monitor_url

TOKEN = "made-up-for-this-test"
JSON = {"Content-Type": "application/json"}
PATHS = ["/", "/news", "/scatter?set=a&view=pca", "/classes?set=a", "/columns?set=a"]


def fetch(url, path, headers=None, body=None):
    with closing(HTTPConnection("127.0.0.1", urlsplit(url).port, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        response.text = (response.readline() if path == "/news" else response.read()).decode(errors="replace")
        response.close()
        return response


def send(url, *words, **headers):
    return fetch(url, "/send", JSON | headers, json.dumps(words))


@pytest.fixture
def url(daemon):
    return monitor_url(daemon)


@pytest.fixture(scope="module")
def bare_host():
    with Host(Roots.anywhere(), types={}) as host:
        yield host


def test_it_is_on_loopback_with_no_token_and_a_strict_policy(url):
    assert (urlsplit(url).hostname, urlsplit(url).query) == ("127.0.0.1", "")
    response = fetch(url, "/")
    assert response.status == 200
    policy = response.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "other.example@localhost"},
        {"Host": ""},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_foreign_hosts_and_origins_are_refused(url, osc, header):
    osc("/fluid/new mlpregressor net")
    assert [fetch(url, path, header).status for path in PATHS] == [403] * len(PATHS)
    assert send(url, "net", "pause", **header).status == 403
    assert osc("/net/status")[0] == "idle"


def test_another_site_may_link_to_the_page_and_no_more(url):
    from_elsewhere = {"Sec-Fetch-Site": "cross-site"}
    assert [fetch(url, path, from_elsewhere).status for path in PATHS] == [200, 403, 403, 403, 403]
    assert fetch(url, "/", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}).status == 200


def test_the_page_cannot_send_what_it_has_no_need_of(url, osc, daemon):
    for words in ("mlpregressor net", "dataset hits"):
        osc("/fluid/new", words)
    osc("/hits/addpoint a 1 2")
    for words in ("net write out", "net read out", "net clear", "net predict hits hits", "hits clear"):
        assert send(url, *words.split()).status == 403, words
    for words in ("fluid quit", "fluid free hits", "fluid new dataset more"):
        assert send(url, *words.split()).status == 404, words
    assert osc("/hits/size") == [1] and osc("/fluid/list")[1] == 2
    assert not (daemon.root / "out.json").exists()
    assert json.loads(send(url, "net", "maxiter", 7).text) == {"values": [7]}


def test_sliders_that_ask_after_a_clear_add_nothing_to_the_errors(url, osc):
    def errors():
        stats = osc("/fluid/stats")
        return stats[stats.index("errors") + 1]

    osc("/fluid/new mlpregressor net")
    before = errors()
    assert "not fitted" in send(url, "net", "predictpoint", 1).text
    assert errors() == before


def test_only_the_attributes_of_models_can_be_set(types):
    for name in {"route", "listener", "voice", "corpus", "dataset"} & types.keys():
        assert not allowed_messages(types[name])
        assert not any(allows(types[name], attribute, 1) for attribute in types[name].attributes)


@pytest.mark.parametrize(
    "body", ["", "{", "{}", '["net"]', '["net", "maxiter", null]', '["net", "maxiter", [1]]']
)
def test_a_malformed_message_is_explained(url, body):
    response = fetch(url, "/send", JSON, body)
    assert (response.status, response.text[:24]) == (400, "A message is a JSON list")


def test_other_bad_requests_are_explained(url, osc):
    osc("/fluid/new dataset hits")
    osc("/hits/addpoint a 1 2")
    for path, status, words in [
        ("/scatter?set=hits&x=0&y=2", 400, "2 columns"),
        ("/scatter?set=hits&x=-1&y=0", 400, "whole number"),
        ("/scatter?set=hits&view=pca&labels=hits", 400, "kind of set"),
        ("/classes?set=missing", 404, "missing"),
        ("/../server.py", 404, "no such page"),
    ]:
        response = fetch(url, path)
        assert response.status == status and words in response.text, path
    assert fetch(url, "/send", {"Content-Type": "text/plain"}, "").status == 400
    assert "at most" in fetch(url, "/send", JSON | {"Content-Length": "99999999"}, "").text


def test_beyond_loopback_there_is_always_a_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    assert Access.at("127.0.0.1").token is Access.at("::1").token is None
    tokens = {Access.at(address).token for address in ("0.0.0.0", "::", "192.0.2.7", "192.0.2.7")}
    assert len(tokens) == 4 and all(len(token) >= 20 for token in tokens)
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(FluidError, match="16 to 128"):
        Access.at("192.0.2.7")


def test_beyond_loopback_the_host_is_this_machine():
    access = Access.at("0.0.0.0")
    assert access.is_own_host("192.0.2.7:8080", "192.0.2.7")
    assert access.is_own_host("192.0.2.7:8080", "::ffff:192.0.2.7")
    assert access.is_own_host(socket.gethostname().partition(".")[0] + ".local:8080", "192.0.2.7")
    assert not access.is_own_host("192.0.2.8:8080", "192.0.2.7")
    assert not access.is_own_host("other.example:8080", "192.0.2.7")


def test_with_a_token_nothing_is_told_or_done_without_it(bare_host, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    with Monitor(bare_host, "127.0.0.1", 0) as monitor:
        url = monitor.url
        assert url.endswith(f"/?token={TOKEN}")
        for header in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer \xe9"}):
            assert [fetch(url, path, header).status for path in PATHS] == [401] * len(PATHS)
            assert send(url, "net", "pause", **header).status == 401
        assert fetch(url, f"/?token={TOKEN}").status == 200
        assert "types" in json.loads(fetch(url, "/news", {"Authorization": f"Bearer {TOKEN}"}).text)


def test_a_port_that_is_taken_is_explained(bare_host):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(FluidError, match="another port"):
        Monitor(bare_host, "127.0.0.1", taken.getsockname()[1])
