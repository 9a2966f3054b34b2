"""The socket, its client, and the commands that use it."""

import json
import re
import socket
import stat
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focuslock.cli import main
from focuslock.errors import InputError
from focuslock.service import Supervisor, listening, server
from tests.rig.rigs import config_of
from tests.service.harness import RIG, served, socket_path


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with served(tmp_path_factory.mktemp("service"), RIG + "at_start = false") as client:
        assert client.trigger()["locked"]
        yield client


@pytest.fixture
def command(client, capsys, monkeypatch):
    monkeypatch.setenv("FOCUSLOCK_SOCKET", str(client.path))
    return lambda *words: (main([str(word) for word in words]), "".join(capsys.readouterr()))


def connected(client, data):
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(30)
    link.connect(str(client.path))
    link.sendall(data)
    return link


def reply(link):
    with link, link.makefile("rb") as lines:
        return json.loads(lines.readline())


def test_only_the_owner_and_the_group_can_open_it(client):
    assert stat.S_IMODE(client.path.stat().st_mode) == 0o660


def test_the_commands(command):
    status, text = command("trigger", "--wait", "--roi", 0, 0, 400, 400, "--json")
    record = json.loads(text)
    assert (status, record["target"]["roi"]) == (0, [0, 0, 400, 400])
    assert record["position"] == pytest.approx(300, abs=2)
    status, text = command("status")
    assert status == 0
    assert re.match(r"Focus is held at [\d.]+, since [\d :-]+ at 20.0 C", text)
    assert f"Run {record['run']}," in command("status", "--history")[1]
    assert command("hold", 30)[0] == 0
    assert "held" in command("trigger")[1]
    assert command("trigger", "--wait", "--timeout", 0.05)[0] == 3
    assert json.loads(command("status", "--json")[1])["runs"] == record["run"]
    assert command("release")[0] == 0
    assert command("release")[0] == 1
    assert command("trigger", "--wait")[0] == 0


def test_the_report_of_a_kept_run(command, tmp_path):
    assert command("status", "--run", 1, "--report", tmp_path / "run.html")[0] == 0
    page = (tmp_path / "run.html").read_text()
    assert "Run 1 (request)" in page
    assert "<svg" in page


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("hold -1", "duration_s"),
        ("hold nan", "duration_s"),
        ("hold 1e9", "at most"),
        ("trigger --radius 400", "two-camera"),
        ("trigger --distance 40", "[chart]"),
        ("trigger --roi 0 0 4 4", "32 px"),
        ("trigger --wait --roi 400 400 200 200", "outside"),
        ("status --run 999", "not kept"),
    ],
)
def test_bad_input_is_one_line(command, words, cause):
    status, text = command(*words.split())
    assert (status, text.count("\n")) == (2, 1)
    assert cause in text


def test_no_service(command, tmp_path):
    status, text = command("status", "--socket", tmp_path / "none")
    assert status == 3
    assert "no service is listening" in text


def test_events_bracket_a_run(client):
    with closing(client.events()) as events:
        record = client.trigger()
        start, end = next(events), next(events)
    assert (start["event"], end["event"], end["locked"]) == ("start", "end", True)
    assert start["run"] == end["run"] == record["run"]
    assert start["monotonic_s"] < end["monotonic_s"] < time.monotonic()


def test_a_block_learns_that_its_hold_ran_out(client):
    with client.holding(60) as status:
        assert status["activity"] == "held"
    with pytest.raises(TimeoutError, match="ran out"), client.holding(0.01):
        time.sleep(0.02)


def test_rude_clients_get_an_error_and_focusing_goes_on(client, monkeypatch):
    monkeypatch.setattr(server, "PATIENCE_S", 60)
    with ExitStack() as stack:
        for data in (b"", b'{"command": "sta', b'{"command": "follow"}\n') * 8:
            stack.enter_context(connected(client, data))
        assert client.trigger(timeout_s=30)["locked"]
    monkeypatch.setattr(server, "PATIENCE_S", 0.1)
    assert "no whole line" in reply(connected(client, b"{"))["error"]
    assert "at most" in reply(connected(client, b"x" * 50_000))["error"]
    assert "one line of JSON" in reply(connected(client, b"[" * 4000 + b"\n"))["error"]


VALUES = st.recursive(st.none() | st.floats() | st.integers() | st.text(max_size=5), st.lists)
REQUESTS = st.fixed_dictionaries(
    {"command": st.sampled_from(["status", "trigger", "hold", "run"]) | VALUES, "odd": VALUES},
    optional=dict.fromkeys(["target", "name", "number", "duration_s"], VALUES),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.binary() | REQUESTS.map(lambda request: json.dumps(request).encode()))
def test_rubbish_is_refused_as_bad_input(client, data):
    assert reply(connected(client, data + b"\n"))["kind"] == "input"


def test_a_stale_socket_is_replaced_but_not_a_live_one_or_a_file(client, tmp_path):
    with Supervisor(config_of(tmp_path, RIG), tmp_path) as supervisor, socket_path() as path:
        for taken in (client.path, tmp_path / "rig.toml"):
            with pytest.raises(InputError, match="cannot listen"):
                listening(supervisor, taken).__enter__()
            assert taken.exists()
        with socket.socket(socket.AF_UNIX) as dead:
            dead.bind(str(path))
        with listening(supervisor, path):
            assert type(client)(path).status()["runs"] == 0


@pytest.mark.parametrize("words", ["--help", "status", "hold --help", "trigger --help"])
def test_the_quick_commands_import_nothing_heavy(client, words):
    code = (
        "import atexit, sys, focuslock.cli as cli\n"
        "atexit.register(lambda: print({'numpy', 'cv2', 'pydantic'} & set(sys.modules)))\n"
        "cli.main()"
    )
    command = [sys.executable, "-c", code, *words.split()]
    done = subprocess.run(command, env={"FOCUSLOCK_SOCKET": client.path}, capture_output=True)
    assert (done.stdout.splitlines()[-1], done.stderr) == (b"set()", b"")


def test_the_examples_in_the_manual(client, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/service.md").read_text(encoding="utf-8")
    for table in re.findall(r"(?s)```toml\n(.*?)```", page):
        config_of(tmp_path, RIG.removesuffix("[service]\n") + table)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOCUSLOCK_SOCKET", str(client.path))
    config_of(tmp_path, RIG.replace("[service]\n", ""))
    from focuslock.sim import aerial_rig

    sim = aerial_rig(focus=300)
    for example in re.findall(r"(?s)```python\n(.*?)```", page):
        exec(example, {"take_pictures": lambda: None, "my_camera": sim.camera})
        assert capsys.readouterr().out.split()[0] in ("True", "False")
