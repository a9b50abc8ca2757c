"""`workface panel`: opens the terminal panel, for the owner alone."""

import gc
import os
import select
import signal
import threading
from collections.abc import Callable

from workface_client.hosts import TRANCHE_VARIABLE
from workface_client.places import Places
from workfaced.cli.request import current_folder, fail
from workfaced.hosts import HOSTS


def open_panel(name: str | None) -> None:
    if any(host.is_agents_shell(os.environ) for host in HOSTS):
        fail("The panel is the owner's, and this is an agent's shell. Run `workface panel` in a terminal of your own.")
    if not (os.isatty(0) and os.isatty(1)):
        fail("The panel needs a terminal, and its input or output is not one. `workface show` prints the notes.")
    gc.disable()  # it would go through Textual's classes again and again, and delay the first screen
    from workfaced.panel.link import Link
    from workfaced.view.panel import PanelRequest

    link = Link(
        Places.from_environment(),
        PanelRequest(name=name or os.environ.get(TRANCHE_VARIABLE, "").strip(), cwd=current_folder()),
    )
    from workfaced.panel.app import Panel

    gc.freeze()
    gc.enable()
    panel = Panel(link)
    threading.Thread(target=_leave_with_the_terminal, args=(link.close,), daemon=True).start()
    try:
        panel.run()
    finally:
        link.close()
    raise SystemExit(panel.return_code)


def _leave_with_the_terminal(finish: Callable[[], None]) -> None:
    """A wrapper may keep SIGHUP from us, and Textual would then read the closed terminal again and again."""
    terminal = select.poll()
    terminal.register(0, select.POLLHUP)
    if any(event & select.POLLHUP for _, event in terminal.poll()):
        try:
            finish()
        finally:
            os._exit(128 + signal.SIGHUP)
