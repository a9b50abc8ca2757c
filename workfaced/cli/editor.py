"""Runs the person's editor for `edit`."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from workface_client.places import Places
from workfaced.cli.request import fail, show
from workfaced.notes.tranche import NOTES_NAME


def edit_in_place(path: str) -> NoReturn:
    sys.stderr.flush()
    os.execv("/bin/sh", _command(path))


def edit_a_copy(text: str, save: Callable[..., dict[str, Any]]) -> None:
    """Open a private copy of `text`, and pass what becomes of it to `save`. If that fails, the copy stays."""
    drafts = Path(Places.from_environment().local, "drafts")
    drafts.mkdir(0o700, parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=drafts), NOTES_NAME)
    draft.write_bytes(text.encode())

    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the editor's to handle
    status = subprocess.run(_command(str(draft)), check=False).returncode
    signal.signal(signal.SIGINT, signal.default_int_handler)

    edited = draft.read_bytes() if draft.exists() else text.encode()
    if edited == text.encode():
        shutil.rmtree(draft.parent)
        if status:
            fail(f"The editor ended with status {status}, and nothing was changed.")
        print("Nothing was changed. If your editor is still open, it needs its flag to wait, as in `code --wait`.")
        return

    kept = f"Your version is in {draft}."
    if status:
        fail(f"The editor ended with status {status}, so nothing was saved. {kept}")
    try:
        show(save(base=text, text=edited.decode()))
    except UnicodeDecodeError:
        fail(f"The editor did not save it as UTF-8, so the notes are unchanged. {kept}")
    except SystemExit as refusal:
        sys.exit(f"{refusal.code} {kept}")
    shutil.rmtree(draft.parent)


def _command(path: str) -> list[str]:
    # By a shell, as git does, since the variable may hold arguments. The path is no part of the shell's text.
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    return ["/bin/sh", "-c", f'{editor} "$1"', "workface", path]
