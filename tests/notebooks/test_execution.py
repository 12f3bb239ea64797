import os
from pathlib import Path

import nbformat
import psutil
import pytest

from jobads.common.errors import UserError
from jobads.notebooks.execution import execute_notebook
from jobads.notebooks.export import get_headline
from jobads.notebooks.kernel import is_process_alive, start_kernel
from jobads.notebooks.parameters import get_parameters, inject_parameters, remove_injected_cell
from tests.notebooks.helpers import create_cell, create_notebook


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with start_kernel(tmp_path_factory.mktemp("kernel")) as kernel:
        yield kernel


def test_injected_parameters_are_stored_and_overrides_are_not(kernel):
    notebook = create_notebook(
        create_cell("A = 1\nB: int = 2\nC = len('')", "parameters"),
        create_cell("import sys; print(A, B + 1); print('warning', file=sys.stderr)", "headline"),
    )
    inject_parameters(notebook, {"A": "x"})
    assert execute_notebook(kernel, "small", notebook, {"B": 987654321012}) is None
    assert get_headline(notebook) == "x 987654321013"
    assert get_parameters(notebook) == {"A": "x", "B": 2}
    assert "987654321012" not in nbformat.writes(notebook)


def test_each_notebook_starts_as_in_a_fresh_kernel(kernel):
    execute_notebook(kernel, "first", create_notebook("import os; ads = 1; os.chdir('..')"))
    notebook = create_notebook(create_cell("import os; 'ads' in dir(), os.getcwd()", "headline"))
    execute_notebook(kernel, "second", notebook)
    assert get_headline(notebook).replace("\n", "") == repr((False, str(kernel.working_directory)))
    assert notebook.cells[1].execution_count == notebook.cells[1].outputs[0].execution_count == 1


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


def test_a_file_that_the_notebook_left_open_is_flushed(kernel):
    execute_notebook(kernel, "small", create_notebook("file = open('a.txt', 'w')\nfile.write('x')"))
    assert (kernel.working_directory / "a.txt").read_text() == "x"


def test_joblib_workers_and_their_shared_memory_end_with_the_kernel(tmp_path):
    code = """import joblib, numpy, os
def get_location(array):
    return os.getpid(), array.filename
results = joblib.Parallel(2)(joblib.delayed(get_location)(numpy.ones(10**6)) for _ in "ab")
print(*results[0], sep="\\n")"""
    notebook = create_notebook(create_cell(code, "headline"))
    earlier_processes = set(psutil.Process().children(recursive=True))
    with start_kernel(tmp_path) as kernel:
        execute_notebook(kernel, "small", notebook)
        processes = set(psutil.Process().children(recursive=True)) - earlier_processes
    pid, filename = get_headline(notebook).splitlines()
    assert int(pid) in {process.pid for process in processes}
    assert list(filter(is_process_alive, processes)) == []
    assert os.name == "nt" or not Path(filename).parent.exists()


@pytest.mark.skipif(os.name == "nt", reason="POSIX process groups")
def test_joblib_workers_end_after_the_kernel_has_died(tmp_path):
    code = "import joblib, os\nprint(joblib.Parallel(2)([joblib.delayed(os.getpid)()])[0])"
    notebook = create_notebook(create_cell(code, "headline"))
    with pytest.raises(UserError, match="kernel died in cell 2"), start_kernel(tmp_path) as kernel:
        execute_notebook(kernel, "first", notebook)
        worker = psutil.Process(int(get_headline(notebook)))
        execute_notebook(kernel, "second", create_notebook("import os; os._exit(1)"))
    psutil.wait_procs([worker], timeout=10)
    assert not is_process_alive(worker)


@pytest.mark.parametrize("magic", ["%matplotlib inline", "!ls", "%%time", "files = !ls"])
def test_a_magic_does_not_hide_the_parameters(magic):
    notebook = create_notebook(create_cell(f"{magic}\nA = 1", "parameters"))
    assert get_parameters(notebook) == {"A": 1}


def test_the_next_run_removes_an_injected_cell_unless_it_was_edited():
    notebook = create_notebook(create_cell("A = 1", "parameters"))
    remove_injected_cell(notebook, inject_parameters(notebook, {"A": 2}))
    assert get_parameters(notebook) == {"A": 1}
    source = inject_parameters(notebook, {"A": 2})
    notebook.cells[-1].source += "\nB = 3"
    remove_injected_cell(notebook, source)
    inject_parameters(notebook, {"A": 4})
    assert get_parameters(notebook) == {"A": 4, "B": 3}
