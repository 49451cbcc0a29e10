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
PART = 2**16
# Requests leaves a stalled connection to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture
def server(monkeypatch):
    """Sends a part of what is asked for, and the rest once `go_on` is set, unless it `drops`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            first = int(self.headers.get("Range", "bytes=0-")[6:-1]) * served.resumes
            served.starts.append(first)
            content = CONTENT[first:] if "corrupt" not in self.path else bytes(99)
            self.send_response(206 if first else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(content[:PART])
                if len(served.starts) > served.drops:
                    served.go_on.wait(60)
                    self.wfile.write(content[PART:])

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSE", 0)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.url = f"http://127.0.0.1:{served.server_port}/set.tar.gz"
        served.starts, served.go_on, served.drops, served.resumes = [], threading.Event(), 0, True
        served.go_on.set()
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.go_on.set()
        served.shutdown()


def start_download(url):
    program = (
        "from pathlib import Path; from eva_gym.sources import download;"
        f"download.download([{url!r}], {MD5!r}, Path({str(TARGET)!r}))"
    )
    return subprocess.Popen([sys.executable, "-c", program])


def test_processes_that_start_together_download_once(server, capsys):
    download.download([server.url], MD5, Path("alone", "set.tar.gz"))
    assert "100%" in capsys.readouterr().err
    assert [each.wait() for each in [start_download(server.url) for _ in range(3)]] == [0, 0, 0]
    assert (TARGET.read_bytes(), server.starts) == (CONTENT, [0, 0])


def test_a_download_that_was_killed_leaves_no_file_and_goes_on(server):
    server.go_on.clear()
    with start_download(server.url) as process:
        while not any(file.stat().st_size == PART for file in TARGET.parent.glob("*.partial")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.kill()
    assert not TARGET.exists()
    server.go_on.set()
    download.download([server.url], MD5, TARGET)
    assert (TARGET.read_bytes(), server.starts) == (CONTENT, [0, PART])


@pytest.mark.parametrize("trouble", ["stalls", "drops"])
def test_a_host_that_always_stalls_or_drops_is_asked_for_the_rest(server, monkeypatch, trouble):
    if trouble == "stalls":
        monkeypatch.setattr(download, "TIMEOUT", 0.5)
        server.go_on.clear()
    else:
        server.drops = 99
    download.download([server.url], MD5, TARGET)
    assert (TARGET.read_bytes(), sorted({*server.starts})) == (
        CONTENT,
        [0, PART, 2 * PART, 3 * PART],
    )


def test_a_host_that_cannot_resume_starts_over_but_not_for_ever(server):
    server.drops, server.resumes = 5, False
    with pytest.raises(ConnectionError, match="Try again"):
        download.download([server.url], MD5, TARGET)
    download.download([server.url], MD5, TARGET)
    assert (TARGET.read_bytes(), len(server.starts)) == (CONTENT, 6)


def test_a_wrong_checksum_keeps_nothing_and_the_next_mirror_is_tried(server):
    with pytest.raises(ConnectionError, match="corrupted"):
        download.download([server.url], "0" * 32, TARGET)
    assert not [file for file in TARGET.parent.iterdir() if file.suffix != ".lock"]
    download.download([f"{server.url}.corrupt", server.url], MD5, TARGET)
    assert TARGET.read_bytes() == CONTENT


@pytest.mark.parametrize("silent", [False, True])
def test_without_a_network_the_error_gives_address_folder_and_offline_command(silent, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT", 0.1)
    monkeypatch.setattr(download, "PAUSE", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        if silent:
            nobody.listen()
        url = f"http://127.0.0.1:{nobody.getsockname()[1]}/set.tar.gz"
        with pytest.raises(ConnectionError, match=f"(?s){url}.*put it in cache.*EvaDigits-v0"):
            download.download([url], MD5, TARGET)
