import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest

import oodlearn as ood
from oodlearn import datasets

GOOD = b"alcohol;quality\n9.4;5\n11.0;7\n"


@pytest.fixture
def archive(monkeypatch, tmp_path):
    """A local server in place of the archive, which publishes one small wine table."""
    state = SimpleNamespace(body=GOOD, length=None, silent=False, asked=[], cache=tmp_path)
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            if state.silent:
                finished.wait(10)
                return
            self.send_response(200)
            self.send_header("Content-Length", state.length or len(state.body))
            self.end_headers()
            self.wfile.write(state.body)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    published = pd.DataFrame({"alcohol": [9.4, 11], "quality": [5, 7]})
    monkeypatch.setattr(datasets, "_WINES", {"red": (2, datasets._checksum(published))})
    monkeypatch.setattr(datasets, "ARCHIVE", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield state
    finished.set()
    server.shutdown()
    server.server_close()


def test_the_tables_have_their_rows(heart, public_tables):
    assert heart.groupby("site").size().tolist() == [303, 294, 123, 200]
    assert heart.chol[heart.site == "switzerland"].isna().all()
    assert ood.datasets.wine(public_tables / "wine").shape == (6497, 13)


def test_a_file_is_downloaded_once_and_again_if_its_copy_is_damaged(archive):
    archive.body = GOOD.replace(b"\n", b"\r\n").replace(b"11.0", b"11")
    assert datasets.wine().quality.tolist() == datasets.wine().quality.tolist() == [5, 7]
    assert archive.asked == ["/wine-quality/winequality-red.csv"]
    next(archive.cache.rglob("*.csv")).write_bytes(GOOD[:-7])
    assert datasets.wine().quality.tolist() == [5, 7] and len(archive.asked) == 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": GOOD.replace(b"9.4", b"9.5")}, "checksum"),
        ({"body": b"<html>\nPlease sign in\n</html>"}, "not a table"),
        ({"length": 1000}, "could not be downloaded"),
        ({"silent": True}, "timed out"),
    ],
)
def test_a_bad_download_is_refused_and_not_kept(archive, monkeypatch, fault, message):
    vars(archive).update(fault)
    monkeypatch.setattr(datasets, "TIMEOUT", 0.2 if archive.silent else 30)
    with pytest.raises((OSError, ValueError), match=message):
        datasets.wine()
    assert not list(archive.cache.rglob("*.csv"))


def test_a_folder_without_the_files_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"processed\.cleveland\.data"):
        ood.datasets.heart(tmp_path)
