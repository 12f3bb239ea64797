import nbformat
import pytest
from nbformat.v4 import new_markdown_cell

from jobads.common.errors import UserError
from jobads.notebooks.execution import start_kernel
from jobads.notebooks.export import get_headline
from jobads.notebooks.parameters import get_parameters, inject_parameters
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
    assert kernel.execute_notebook("small", notebook, {"B": 987654321012}) is None
    assert get_headline(notebook) == "x 987654321013"
    assert get_parameters(notebook) == {"A": "x", "B": 2}
    assert "987654321012" not in nbformat.writes(notebook)


def test_each_notebook_starts_as_in_a_fresh_kernel(kernel):
    kernel.execute_notebook("first", create_notebook("import os; ads = 1; os.chdir('..')"))
    notebook = create_notebook(create_cell("import os; 'ads' in dir(), os.getcwd()", "headline"))
    kernel.execute_notebook("second", notebook)
    assert get_headline(notebook).replace("\n", "") == repr((False, str(kernel.working_directory)))
    assert notebook.cells[1].execution_count == notebook.cells[1].outputs[0].execution_count == 1


def test_a_failed_precondition_ends_the_notebook_successfully(kernel):
    notebook = create_notebook(create_cell("raise ValueError('few ads')", "precondition"), "1 / 0")
    assert kernel.execute_notebook("small", notebook) == "few ads"
    assert [output.text for output in notebook.cells[1].outputs] == ["few ads\n"]
    assert notebook.cells[2].execution_count is None


def test_exit_code_zero_ends_the_notebook_successfully(kernel):
    notebook = create_notebook(create_cell("print('done'); raise SystemExit(0)", "headline"), "x")
    assert kernel.execute_notebook("small", notebook) is None
    assert [output.text for output in notebook.cells[1].outputs] == ["done\n"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", "small failed in cell 2:\nZeroDivisionError: division by zero"),
        ("raise SystemExit(3)", "small failed in cell 2:\nSystemExit: 3"),
        ("raise SystemExit('No ads.')", "No ads."),
        ("class UserError(Exception): pass\nraise UserError('No table.')", "No table."),
    ],
)
def test_a_failed_cell_is_reported(kernel, code, message):
    with pytest.raises(UserError) as error:
        kernel.execute_notebook("small", create_notebook(code))
    assert str(error.value) == message


def test_progress_names_the_section(kernel):
    calls = []
    notebook = create_notebook(new_markdown_cell("## Step 2\ntext"), "pass")
    kernel.execute_notebook("small", notebook, report_progress=lambda *call: calls.append(call))
    assert calls[0] == ("Running small", 0, 3) and calls[-1] == ("Running small: Step 2", 2, 3)


def test_the_next_run_removes_an_injected_cell_unless_it_was_edited():
    notebook = create_notebook(create_cell("A = 1", "parameters"))
    inject_parameters(notebook, {"A": 2})
    inject_parameters(notebook, {})
    assert get_parameters(notebook) == {"A": 1}
    inject_parameters(notebook, {"A": 2})
    notebook.cells[-1].source += "\nB = 3"
    inject_parameters(notebook, {"A": 4})
    assert get_parameters(notebook) == {"A": 4, "B": 3}
    assert len({cell.id for cell in notebook.cells}) == 4
