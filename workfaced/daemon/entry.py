"""The command `workfaced`. It opens the log before it imports anything that could fail."""

import logging
import os
import sys
from typing import NoReturn

from workface_client.places import Places
from workfaced import macos
from workfaced.daemon import process

log = logging.getLogger(__name__)


def main() -> NoReturn:
    parser = process.argument_parser("workfaced", "Serves workface notes to hooks and the CLI, in the foreground.")
    parser.add_argument("--service", action="store_true", help="run as the login service: take over from any other")
    parser.add_argument("--on-demand", action="store_true", help="started by a client: log to the file only")
    options = parser.parse_args()
    places = Places(options.root, options.local)
    try:
        process.make_local_folder(places)
        os.chdir(places.local)
        # launchd keeps the service's stderr in a file that nothing rotates.
        process.start_logging(places, to_stderr=not (options.on_demand or (options.service and macos.IS_HERE)))
        from workfaced.daemon.main import run

        run(places, options.service, options.on_demand)
    except OSError as error:
        log.error("The daemon could not run: %s", error)
        sys.exit(f"workfaced: {error}")
    except Exception as error:
        log.exception("The daemon crashed with %s: %s", type(error).__name__, error)
        sys.exit(f"workfaced: {type(error).__name__}: {error}")
