"""What an agent has done since some time: the files that it edited, and its last commands."""

from msgspec import Struct

from workfaced.conversation.recap import Recap, Run


class Activity(Struct, frozen=True):
    # Each is the newest first.
    edited: tuple[str, ...] = ()
    runs: tuple[Run, ...] = ()
    # Whether there may be earlier edits, which we did not read back to.
    is_partial: bool = False
    # Of the latest of them all, and of the latest edit.
    time: float = 0
    edited_at: float = 0

    def __bool__(self) -> bool:
        return bool(self.edited or self.runs)


def activity(recap: Recap, since: float, notes_path: str) -> Activity:
    edits = {path: time for path, time in recap.edits if time > since and path != notes_path}
    runs = tuple(run for run in recap.runs if run.time > since)
    has_reached_it = any(time <= since for time in (*dict(recap.edits).values(), *(it.time for it in recap.runs)))
    time = max((*edits.values(), *(run.time for run in runs)), default=0)
    is_partial = recap.stopped_at is not None and not has_reached_it
    return Activity(tuple(edits), runs, is_partial, time, edited_at=max(edits.values(), default=0))
