"""Who may reach the server, and how `nimmt web` starts."""

import re
from importlib.resources import files
from urllib.parse import urlsplit

import psutil
import pytest

from support.commands import nimmt, serving


@pytest.mark.parametrize(
    ("listening", "headers", "status"),
    [
        ("127.0.0.1", {"Host": "127.0.0.1:8066", "Origin": "http://127.0.0.1:8066"}, 200),
        ("127.0.0.1", {"Host": "LOCALHOST:9000"}, 200),
        ("::1", {"Host": "[::1]:8066"}, 200),
        ("0.0.0.0", {"Host": "192.0.2.7:8066"}, 200),
        ("table.example", {"Host": "table.example:8066"}, 200),
        ("127.0.0.1", {"Host": "192.0.2.7:8066"}, 403),
        ("127.0.0.1", {"Host": "other.example", "Origin": "http://other.example"}, 403),
        ("127.0.0.1", {"Host": "localhost.other.example"}, 403),
        ("0.0.0.0", {"Host": "other.example:8066"}, 403),
        ("127.0.0.1", {"Host": "localhost:8066", "Origin": "http://localhost:3000"}, 403),
        ("127.0.0.1", {"Host": "localhost:8066", "Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(serve, listening, headers, status):
    """These are headers alone: the test client opens no socket."""
    page = serve(host=listening)
    page.call(
        "POST",
        "games",
        status,
        json={"variant": "classic", "opponents": ["lowest"]},
        headers=headers,
    )
    with page.client.get("/", headers=headers) as response:
        assert response.status_code == status
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]


def test_the_page_names_no_other_site_and_writes_no_markup():
    for file in (files("nimmt_agents.web") / "static").iterdir():
        text = file.read_text("utf-8").replace("http://www.w3.org/2000/svg", "")
        assert not re.search(r"https?:|innerHTML|insertAdjacentHTML", text), file


def test_a_folder_that_cannot_keep_games_is_refused(tmp_path):
    (file := tmp_path / "file").touch()
    assert "Name another with --games" in " ".join(nimmt("web", "--games", file).stderr.split())


def test_it_listens_on_loopback_and_names_a_port_in_use():
    with serving() as url:
        port = urlsplit(url).port
        family = psutil.Process().children(recursive=True)  # on Windows, launchers come between
        servers = [each for each in family if "web" in each.cmdline()]
        sockets = [tuple(socket.laddr) for each in servers for socket in each.net_connections()]
        assert sockets == [("127.0.0.1", port)]
        assert re.search(
            rf"port {port}: .* Give another --port", nimmt("web", "--port", port).stderr
        )
