"""The `stainwise` command. Its modules only parse options, and import the work inside each command."""

import atexit
import gc
import logging
import os
import sys
from typing import Annotated

import typer

from stainwise import __version__
from stainwise.cli import cells, ontology, phenotype, pipeline, regions, results, teach, truth
from stainwise.errors import OUT_OF_MEMORY, InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(cells.app)
app.add_typer(phenotype.app)
app.add_typer(results.app)
app.add_typer(teach.app)
app.add_typer(ontology.app)
app.add_typer(regions.app)
app.add_typer(truth.app)
app.add_typer(pipeline.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _stainwise(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Marker calls, cell types and named anatomy from multiplexed tissue images."""


def main() -> None:
    # Stages share out their own work; a library's idle threads would only spin.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[variable] = "1"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    atexit.register(gc.freeze)  # or Python ends by searching every imported object for garbage
    log = logging.getLogger("stainwise")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="stainwise")
    except InputError as error:
        log.error("Error: %s", error)
        sys.exit(error.exit_code)
    except MemoryError:
        log.error("Error: out of memory; use fewer --threads or a larger machine")
        sys.exit(OUT_OF_MEMORY)
    except OSError as error:
        log.error("Error: %s", error)
        sys.exit(1)
