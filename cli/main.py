"""The `humor-audit` command: its subcommands, and how failures become exit statuses."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from typing import Any, NoReturn

import click

from humor_audit.errors import HumorAuditError, InputError, first_line

from .commands.artifacts import artifacts
from .commands.cache import cache
from .commands.data import data
from .commands.debias import debias
from .commands.demo import demo
from .commands.explain import explain
from .commands.influence import influence
from .commands.lit import lit
from .commands.probe import probe
from .commands.report import report
from .commands.show import show
from .commands.study import study
from .commands.swap import swap
from .commands.train import train
from .config import project_defaults
from .exits import Exit
from .views.text import printable


class Application(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except BrokenPipeError:
            os._exit(Exit.FAILURE)  # The reader has gone, and a normal exit would try to write again.
        except InputError as error:
            _fail(str(error), Exit.BAD_INPUT)
        except (HumorAuditError, OSError) as error:
            _fail(str(error), Exit.FAILURE)
        except MemoryError:
            _fail("Out of memory. Use fewer rows or a smaller model.", Exit.FAILURE)
        except KeyboardInterrupt:
            _fail("Interrupted.", Exit.FAILURE)
        except Exception as error:
            if os.environ.get("HUMOR_AUDIT_TRACEBACK"):
                raise
            message = f"{type(error).__name__}: {first_line(error)} (HUMOR_AUDIT_TRACEBACK=1 shows where.)"
            _fail(message, Exit.FAILURE)


def _fail(message: str, status: Exit) -> NoReturn:
    click.echo(f"Error: {printable(message)}", err=True)
    raise click.exceptions.Exit(status)


@click.group(cls=Application, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="humor-audit")
@click.pass_context
def main(context: click.Context) -> None:
    """Measure a text classifier's bias, trace it to training rows, repair it and prove the repair.

    New here? Run `humor-audit demo`.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console that lacks a character shows its code.
        sys.stdout.reconfigure(errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():  # A plain `kill` cleans up as Ctrl+C does.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        context.call_on_close(lambda: signal.signal(signal.SIGTERM, previous))
    # Or Python spends a second at exit on collecting torch's and transformers' objects.
    atexit.register(gc.freeze)
    context.default_map = project_defaults(main)


main.add_command(artifacts)
main.add_command(cache)
main.add_command(data)
main.add_command(debias)
main.add_command(demo)
main.add_command(explain)
main.add_command(influence)
main.add_command(lit)
main.add_command(probe)
main.add_command(report)
main.add_command(show)
main.add_command(study)
main.add_command(swap)
main.add_command(train)
