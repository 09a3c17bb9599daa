"""`fluidml serve PATCH.py`: a patch script inside the daemon."""

import io
import sys
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from types import ModuleType

from fluidhost.host import Host
from fluidhost.log import logger
from fluidml.errors import FluidError

_daemon_host: Future[Host] = Future()


def daemon_host() -> Host | None:
    """The host that `Patch()` stands for, on any thread, once a script has been started."""
    return _daemon_host.result() if _daemon_host.done() else None


def start_script(host: Host, path: Path) -> Thread:
    """Run it on a thread, in the surroundings that `python PATCH.py` would give it. Once for each process."""
    _daemon_host.set_result(host)
    sys.argv = [str(path)]
    sys.path.insert(0, str(path.resolve().parent))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Under a service manager, what it prints would otherwise show only at exit.
        sys.stdout.reconfigure(line_buffering=True)
    thread = Thread(target=_run, args=(path.absolute(),), name="fluidml-script", daemon=True)
    thread.start()
    return thread


def _run(path: Path) -> None:
    # Not runpy, which takes the module away when the script ends, though its callbacks live on.
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except SystemExit as ending:
        if ending.code:
            logger.error("%s exited with: %s. The daemon goes on.", path.name, ending.code)
            return
    except BaseException as error:
        if not (isinstance(error, FluidError) and _is_shutting_down()):
            trace = error.__traceback__ and error.__traceback__.tb_next
            logger.error("%s failed. The daemon goes on.", path.name, exc_info=error.with_traceback(trace))
        return
    logger.info("%s has ended; its objects stay", path.name)


def _is_shutting_down() -> bool:
    try:
        return _daemon_host.result().call(lambda loop: loop.halting)
    except FluidError:
        return True
