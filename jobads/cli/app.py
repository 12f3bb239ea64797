"""The command line. A command imports its libraries when it is called, so --help is fast."""

import io
import logging
import signal
import sys
from typing import Annotated

import typer

from jobads.cli import (
    audit,
    check,
    import_table,
    pack,
    run,
    study_lengths,
    study_spark,
    suggest,
    train,
)
from jobads.common.errors import UserError

app = typer.Typer(
    help="Run, check and pack the job-advertisement notebooks, and classify ads.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run_command)
app.command("check")(check.run_command)
app.command("pack")(pack.run_command)
app.command("import")(import_table.run_command)
app.command("train")(train.run_command)
app.command("suggest")(suggest.run_command)
app.command("audit")(audit.run_command)

study_app = typer.Typer(help="Rerun a published study on your data.", no_args_is_help=True)
study_app.command("lengths")(study_lengths.run_command)
study_app.command("spark")(study_spark.run_command)
app.add_typer(study_app, name="study")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print("jobads", version("jobads"))
        raise typer.Exit


@app.callback()
def parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _configure_process() -> None:
    # A background job starts with SIGINT ignored, so the default handler is set explicitly.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # SIGTERM and SIGHUP run the same cleanup as Ctrl-C. Under nohup, SIGHUP stays ignored.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ad's text may not fit the locale's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # nbformat imports jsonschema, which imports this module if JupyterLab has installed it. That
    # takes over a second, to validate a string format that notebooks do not use.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    logger = logging.getLogger("jobads")  # progress is INFO, and a notice is a WARNING
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False


def main() -> None:
    _configure_process()
    try:
        # On Windows, Typer would expand %VAR%, $$ and * in an ad's title or description.
        app(prog_name="jobads", windows_expand_args=False)
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}"
        )
