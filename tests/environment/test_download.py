import contextlib
import hashlib
import http.server
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from eva_gym.sources import download

CONTENT = bytes(range(256)) * 1000
MD5 = hashlib.md5(CONTENT).hexdigest()
TARGET = Path("cache", "set.tar.gz")


@pytest.fixture
def server(monkeypatch):
    """Sends half of the file, and the rest once `go_on` is set."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(CONTENT[:128_000])
                served.go_on.wait(60)
                self.wfile.write(CONTENT[128_000:])

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.url = f"http://127.0.0.1:{served.server_port}/set.tar.gz"
        served.requests, served.go_on = 0, threading.Event()
        served.go_on.set()
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.go_on.set()
        served.shutdown()


def start_download(url):
    program = (
        "from pathlib import Path; from eva_gym.sources import download; download.TIMEOUT = 60;"
        f"download.download({url!r}, {MD5!r}, Path({str(TARGET)!r}))"
    )
    return subprocess.Popen([sys.executable, "-c", program])


def test_processes_that_start_together_download_once(server, capsys):
    download.download(server.url, MD5, Path("alone", "set.tar.gz"))
    assert "100%" in capsys.readouterr().err
    requests_for_one = server.requests
    assert [each.wait() for each in [start_download(server.url) for _ in range(3)]] == [0, 0, 0]
    assert TARGET.read_bytes() == CONTENT
    assert server.requests == 2 * requests_for_one


def test_a_download_that_was_killed_leaves_no_file_and_no_obstacle(server):
    server.go_on.clear()
    with start_download(server.url) as process:
        while not any(file.stat().st_size for file in TARGET.parent.glob("*.partial")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.kill()
    assert not TARGET.exists()
    server.go_on.set()
    download.download(server.url, MD5, TARGET)
    assert TARGET.read_bytes() == CONTENT


def test_a_wrong_checksum_keeps_nothing(server):
    with pytest.raises(ConnectionError, match="corrupted"):
        download.download(server.url, "0" * 32, TARGET)
    assert not [file for file in TARGET.parent.iterdir() if file.suffix != ".lock"]


@pytest.mark.parametrize("silent", [False, True])
def test_without_a_network_the_error_gives_address_folder_and_offline_command(silent, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT", 0.2)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        if silent:
            nobody.listen()
        url = f"http://127.0.0.1:{nobody.getsockname()[1]}/set.tar.gz"
        with pytest.raises(ConnectionError, match=f"(?s){url}.*put it in cache.*EvaDigits-v0"):
            download.download(url, MD5, TARGET)
    assert socket.getdefaulttimeout() is None
