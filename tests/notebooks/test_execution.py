import os
from ast import literal_eval
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest

from jobads.common.errors import UserError
from jobads.notebooks.execution import execute_notebook
from jobads.notebooks.export import get_headline
from jobads.notebooks.kernel import is_process_alive, start_kernel
from jobads.notebooks.parameters import get_parameters, inject_parameters
from tests.notebooks.helpers import create_cell, create_notebook


def is_pid_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return is_process_alive(psutil.Process(pid))
    return False


@pytest.fixture
def kernel(tmp_path):
    with start_kernel(tmp_path) as kernel:
        yield kernel


def test_injected_parameters_are_stored_and_overrides_are_not(kernel):
    notebook = create_notebook(
        create_cell("A = 1\nB: int = 2\nC = len('')", "parameters"),
        create_cell("import sys; print(A, B + 1); print('warning', file=sys.stderr)", "headline"),
    )
    inject_parameters(notebook, {"A": "x"})
    assert execute_notebook(kernel, "small", notebook, "B = 987654321012") is None
    assert get_headline(notebook) == "x 987654321013"
    assert get_parameters(notebook) == {"A": "x", "B": 2}
    assert "987654321012" not in nbformat.writes(notebook)


def test_setup_code_uses_no_execution_count_and_the_kernel_ends_with_the_notebook(kernel):
    notebook = create_notebook(create_cell("import os; ads, os.getpid()", "headline"))
    execute_notebook(kernel, "small", notebook, setup_code="ads = 1")
    ad_count, pid = literal_eval(get_headline(notebook))
    assert ad_count == 1 and not is_pid_alive(pid)
    assert notebook.cells[1].execution_count == notebook.cells[1].outputs[0].execution_count == 1


def test_outputs_keep_their_order(kernel):
    code = "print('a', flush=True); print('b'); display(1); print('c'); display(2); print('d')"
    notebook = create_notebook(code)
    execute_notebook(kernel, "small", notebook)
    texts = [
        output.get("text") or output.data["text/plain"] for output in notebook.cells[1].outputs
    ]
    assert texts == ["a\nb\n", "1", "c\n", "2", "d\n"]


@pytest.mark.slow
def test_a_file_that_shadows_a_standard_module_in_a_worker_is_named(kernel):
    (kernel.working_directory / "tokenize.py").write_text("def tokenize_text(text): ...")
    code = "import joblib\njoblib.Parallel(2)(joblib.delayed(abs)(n) for n in (1, 2))"
    with pytest.raises(UserError, match=r"tokenize\.py in this directory shadows") as error:
        execute_notebook(kernel, "small", create_notebook(code))
    assert "segmentation" not in str(error.value)


def test_a_failed_precondition_ends_the_notebook_successfully(kernel):
    notebook = create_notebook(create_cell("raise ValueError('few ads')", "precondition"), "1 / 0")
    assert execute_notebook(kernel, "small", notebook) == "few ads"
    assert [output.text for output in notebook.cells[1].outputs] == ["few ads\n"]
    assert notebook.cells[2].execution_count is None


def test_exit_code_zero_ends_the_notebook_successfully(kernel):
    notebook = create_notebook(create_cell("print('done'); raise SystemExit(0)", "headline"), "x")
    assert execute_notebook(kernel, "small", notebook) is None
    assert [output.text for output in notebook.cells[1].outputs] == ["done\n"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "\nx = 1\nx / 0",
            "small failed in cell 2:\n  cell 2, line 2: x / 0\nZeroDivisionError: division by zero",
        ),
        ("raise SystemExit(3)", "small failed in cell 2:\nSystemExit: 3"),
        ("raise SystemExit('No ads.')", "No ads."),
        ("class UserError(Exception): pass\nraise UserError('No table.')", "No table."),
    ],
)
def test_a_failed_cell_is_reported(kernel, code, message):
    with pytest.raises(UserError) as error:
        execute_notebook(kernel, "small", create_notebook(code))
    assert str(error.value) == message


def test_a_failure_quotes_the_call_and_the_line_inside_the_function(kernel):
    notebook = create_notebook("def parse(text):\n    return int(text)", "x = 1\nparse('ten')")
    with pytest.raises(UserError) as error:
        execute_notebook(kernel, "small", notebook)
    assert str(error.value).splitlines()[1:3] == [
        "  cell 3, line 2: parse('ten')",
        "  cell 2, line 2: return int(text)",
    ]


@pytest.mark.parametrize("code", ["input('Name?')", "import getpass; getpass.getpass()"])
def test_a_request_for_input_fails_instead_of_waiting(kernel, code):
    with pytest.raises(UserError, match="has no keyboard") as error:
        execute_notebook(kernel, "small", create_notebook(code))
    assert code in str(error.value)


@pytest.mark.parametrize("last_code", ["pass", "exit()"])
def test_a_file_that_the_notebook_left_open_is_flushed(kernel, last_code):
    notebook = create_notebook("file = open('a.txt', 'w')\nfile.write('x')", last_code)
    execute_notebook(kernel, "small", notebook)
    assert (kernel.working_directory / "a.txt").read_text() == "x"


@pytest.mark.slow
def test_joblib_workers_and_their_shared_memory_end_with_the_kernel(kernel):
    code = """import joblib, numpy, os
def get_location(array):
    return os.getpid(), array.filename
results = joblib.Parallel(2)(joblib.delayed(get_location)(numpy.ones(10**6)) for _ in "ab")
print(*results[0], sep="\\n")"""
    notebook = create_notebook(create_cell(code, "headline"))
    execute_notebook(kernel, "small", notebook)
    pid, filename = get_headline(notebook).splitlines()
    assert not is_pid_alive(int(pid))
    assert os.name == "nt" or not Path(filename).parent.exists()


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="POSIX process groups")
def test_joblib_workers_end_after_the_kernel_has_died(kernel):
    code = "import joblib, os\nprint(joblib.Parallel(2)([joblib.delayed(os.getpid)()])[0])"
    notebook = create_notebook(create_cell(code, "headline"), "os._exit(1)")
    with pytest.raises(UserError, match="kernel died in cell 3 of small"):
        execute_notebook(kernel, "small", notebook)
    pid = int(get_headline(notebook))
    with suppress(psutil.NoSuchProcess):
        psutil.wait_procs([psutil.Process(pid)], timeout=10)
    assert not is_pid_alive(pid)


@pytest.mark.parametrize("magic", ["%matplotlib inline", "!ls", "%%time", "files = !ls"])
def test_a_magic_does_not_hide_the_parameters(magic):
    notebook = create_notebook(create_cell(f"{magic}\nA = 1", "parameters"))
    assert get_parameters(notebook) == {"A": 1}


def test_an_injected_cell_is_always_replaced():
    notebook = create_notebook(create_cell("A = 1", "parameters"))
    inject_parameters(notebook, {"A": 2})
    notebook.cells[-1].source += "\nB = 3"
    inject_parameters(notebook, {"A": 4})
    assert get_parameters(notebook) == {"A": 4}
    inject_parameters(notebook, {})
    assert get_parameters(notebook) == {"A": 1} and len(notebook.cells) == 2
