"""What the daemon and the fallback both do as they start."""

import argparse
import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from workface_client import recovery
from workface_client.places import Places

if TYPE_CHECKING:
    from workfaced.services import Services

LOG_NAME = "workfaced.log"
_LOG_BYTES = 1 << 20


def argument_parser(program: str, description: str) -> argparse.ArgumentParser:
    default = Places.from_environment()
    parser = argparse.ArgumentParser(program, description=description)
    parser.add_argument("--root", default=default.root, type=os.path.abspath, help="the folder of tranches")
    parser.add_argument(
        "--local", default=default.local, type=os.path.abspath, help="the folder of this machine's state"
    )
    return parser


def make_local_folder(places: Places) -> None:
    recovery.make_local_folder(places)
    os.chmod(places.local, 0o700)


def start_logging(places: Places, to_stderr: bool = False) -> None:
    from logging.handlers import RotatingFileHandler

    handlers: list[logging.Handler] = [logging.StreamHandler()] if to_stderr else []
    with suppress(OSError):
        handlers.append(RotatingFileHandler(Path(places.local, LOG_NAME), "a", _LOG_BYTES, 1, "utf-8"))
    logging.Formatter.converter = time.gmtime  # the local zone changes with each caller
    logging.basicConfig(format="%(asctime)s %(levelname)s [%(process)d] %(message)s", handlers=handlers)
    logging.getLogger("workfaced").setLevel(logging.INFO)


def services_off_the_loop(places: Places) -> "Services":
    """Return the services for any process but the daemon's own, which may wait longer than that."""
    from workfaced.services import Services
    from workfaced.timeouts import Timeouts

    def end_frozen_daemon() -> None:
        from workfaced.daemon import control

        control.end_if_frozen(places, seconds=1)

    def before_migrating() -> None:
        from workfaced.daemon import builds, control

        builds.refuse_if_second_copy(places)
        control.stop_other_build(places)

    timeouts = Timeouts(lock_seconds=2, database_seconds=1, git_seconds=2, end_frozen_daemon=end_frozen_daemon)
    return Services(places, timeouts, before_migrating)
