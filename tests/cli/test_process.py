"""No fault of the process's surroundings gives a status that a gate could take for a verdict."""

import os
import subprocess
import sys

import pytest

from trustgap import cli


def ending(code, redirection="", **streams):
    """Of a program that prepares itself as the command does, but spares the imports."""
    program = f"import os, runpy, signal, sys; runpy.run_path({cli.process.__file__!r})['prepare'](); {code}"
    command = ["sh", "-c", f'exec "$0" -S -c "$1" {redirection}', sys.executable, program]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    done = subprocess.run(command, text=True, **streams)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("length", [1, 100_000])
def test_results_without_room_give_one_sentence_in_place_of_the_verdict(length):
    status, _, err = ending(f"print('x' * {length}); sys.exit(1)", ">/dev/full")
    assert (status, err.count("\n")) == (2, 1) and "standard output (No space" in err


def test_a_closed_standard_output_is_refused():
    status, _, err = ending("print('x')", ">&-")
    assert status == 2 and "is closed" in err


@pytest.mark.parametrize("redirection", ["2>&-", "2</dev/null", "<&- 2>&-"])
def test_progress_that_cannot_be_written_changes_nothing(redirection):
    code = (
        "print('said', file=sys.stderr); assert open(os.devnull).fileno() != 2; print('result'); sys.exit(3)"
    )
    assert ending(code, redirection) == (3, "result\n", "")


def test_a_reader_that_leaves_ends_the_command_quietly_but_another_broken_pipe_does_not():
    reader, writer = os.pipe()
    os.close(reader)
    assert ending("print('x')", stdout=writer) == (141, None, "")
    os.close(writer)
    code = "reader, writer = os.pipe(); os.close(reader); os.write(writer, b'x')"
    assert "BrokenPipeError" in ending(code)[2]


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_says_how_to_carry_on(name, status):
    said = "trustgap: Interrupted; the same command carries on from here.\n"
    assert ending(f"signal.raise_signal(signal.{name})") == (status, "", said)


@pytest.mark.parametrize(
    ("error", "said"),
    [(MemoryError(), "Out of memory"), (SystemExit(0), "SystemExit"), (KeyError(), "Traceback")],
)
def test_a_crash_is_no_verdict_even_while_debugging(monkeypatch, capsys, error, said):
    def crash(*_, **__):
        raise error

    monkeypatch.setenv("TRUSTGAP_DEBUG", "1")
    monkeypatch.setattr("trustgap.auditing.audit_models", crash)
    assert cli.run(["audit", "model", "--gate"]) == 2 and said in capsys.readouterr().err
