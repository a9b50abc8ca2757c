"""One look at everything that the notes concern: their repos, each HEAD, and their paths."""

import os
import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from workfaced.data.baseline import Baseline, KeptHead
from workfaced.notes.references import PathReference
from workfaced.notes.tranche import Location
from workfaced.reality.branches import worktrees
from workfaced.reality.checkout import Checkout, Finder, Head
from workfaced.reality.disk import Disk, NoAnswer
from workfaced.reality.git import is_left_out_as_sparse
from workfaced.reality.identity import remote_of

MAX_PATHS = 300
MAX_REPOS = 16
# What a baseline has in place of a path's place: it was not there, or we did not see.
ABSENT = ""
UNSEEN = "?"

# Whether the notes' last change in substance is the caller's own write, one that has just happened, or an older one.
Timing = Literal["own write", "just now", "earlier"]


class Subject(Struct, frozen=True, kw_only=True):
    """What to look at."""

    cwd: str | None
    has_session: bool
    # Where the tranche was last written from.
    location: Location | None
    references: Sequence[PathReference]
    baseline: Baseline
    # When the paths' lines were last changed, and how long ago that is.
    substance_at: float
    timing: Timing
    # Whether the caller has just changed the live state itself.
    has_written_live_state: bool
    # The work trees of the repos that the tranche is known to belong to, each with its repo's folder.
    known_worktrees: dict[str, str]
    # If not, the paths only lead to their repos.
    checks_paths: bool
    # Whether to read the HEADs of the repo's other worktrees, which a line may be about.
    wants_siblings: bool = False


class Observation(Struct, frozen=True, kw_only=True):
    # Where the tranche was last written from.
    location: Location | None
    # The caller's own place, and the work tree that holds it.
    here: Location | None
    cwd_checkout: Checkout | None
    # The session's work tree or, for a caller from elsewhere, the one that the notes are written from.
    own_checkout: Checkout | None
    # Each path in the notes, with the work tree that holds it if it is absolute.
    paths: list[tuple[PathReference, Checkout | None]]
    # All of those work trees, the session's first.
    heads: dict[Checkout, Head]
    # The subject's baseline, with what could be added to it.
    baseline: Baseline
    gone: list[PathReference]
    unanswered: list[PathReference]
    # Those of the known work trees whose repo is not on this disk.
    absent_worktrees: list[str]
    # For each work tree that has no baseline, where it was cloned from. It may have that of another clone.
    remotes: dict[Checkout, str]
    sibling_heads: dict[Checkout, Head] = {}

    def start_of(self, checkout: Checkout) -> KeptHead:
        """Return from when, and from which HEAD if we know it, that work tree's commits are counted."""
        kept = self.baseline.kept.get(checkout.path) if checkout == self.own_checkout else None
        return kept or KeptHead(self.baseline.live_state_at, self.baseline.heads.get(checkout.path))


def observe(subject: Subject, disk: Disk) -> Observation:
    finder = Finder(disk)
    own_checkout = _own_checkout(subject, finder)
    absolute = [it for it in subject.references if it.path.startswith("/")][:MAX_PATHS]
    relative = [it for it in subject.references if not it.path.startswith("/")][: MAX_PATHS - len(absolute)]
    paths = [(reference, finder.checkout_at(reference.path)) for reference in (*absolute, *relative)]
    checkouts = dict.fromkeys(filter(None, (own_checkout, *(checkout for _, checkout in paths))))
    heads = {checkout: finder.head(checkout) for checkout in checkouts}

    checker = _PathChecker(finder, subject, list(checkouts))
    if subject.checks_paths:
        for reference, _ in paths:
            checker.check(reference)
    found_at = checker.found_at if subject.checks_paths else subject.baseline.paths

    return Observation(
        location=subject.location,
        here=finder.location_at(subject.cwd),
        cwd_checkout=finder.checkout_at(subject.cwd),
        own_checkout=own_checkout,
        paths=paths,
        heads=heads,
        baseline=structs.replace(subject.baseline, heads=_baseline_heads(subject, finder, heads), paths=found_at),
        gone=checker.gone,
        unanswered=checker.unanswered,
        absent_worktrees=[it for it, repo in subject.known_worktrees.items() if checker.is_absent(repo)],
        sibling_heads=_sibling_heads(finder, own_checkout) if subject.wants_siblings else {},
        remotes={it: remote_of(finder, it) for it in heads if it.path not in subject.baseline.heads and not it.problem},
    )


def _sibling_heads(finder: Finder, own: Checkout | None) -> dict[Checkout, Head]:
    if not own or own.problem:
        return {}
    found = map(finder.checkout_at, worktrees(finder, own)[1:MAX_REPOS])
    return {it: finder.head(it) for it in found if it and it != own and it.common_dir == own.common_dir}


def _own_checkout(subject: Subject, finder: Finder) -> Checkout | None:
    here = finder.checkout_at(subject.cwd)
    location = subject.location
    if not location or (here and (subject.has_session or here.repo == location.repo)):
        return here
    return finder.checkout_at(location.worktree) or here


def _baseline_heads(subject: Subject, finder: Finder, heads: dict[Checkout, Head]) -> dict[str, tuple[str, str]]:
    """Add each HEAD that has not moved since the write: it is as it was then, however late we look."""
    recorded = dict(subject.baseline.heads)
    for checkout, head in heads.items():
        if checkout.path in recorded or not (head.sha and checkout.path.isprintable()):
            continue
        if subject.has_written_live_state or not finder.has_moved_since(head, subject.baseline.live_state_at):
            recorded[checkout.path] = (head.sha, head.branch)
    return recorded


class _PathChecker:
    """Finds where each path was when its line was written, and whether it has gone since."""

    def __init__(self, finder: Finder, subject: Subject, checkouts: list[Checkout]) -> None:
        self._finder = finder
        self._subject = subject
        worktree = subject.location.worktree if subject.location else None
        roots = [checkout.path for checkout in checkouts[:MAX_REPOS] if not checkout.problem]
        # Where a relative path may be.
        self._folders = list(dict.fromkeys(filter(None, (subject.cwd, worktree, *roots))))
        self.found_at: dict[str, str] = {}
        self.gone: list[PathReference] = []
        self.unanswered: list[PathReference] = []

    def check(self, reference: PathReference) -> None:
        is_absolute = reference.path.startswith("/")
        places = [reference.path] if is_absolute else [f"{folder}/{reference.path}" for folder in self._folders]
        was = self._subject.baseline.paths.get(reference.key)
        try:
            if was is None and reference.is_current and places:
                was = self._where_it_was(places)
            if was is not None and self._is_gone(reference, was, places) and not self._is_sparse([was, *places]):
                self.gone.append(reference)
        except NoAnswer:
            self.unanswered.append(reference)
        if was is not None:
            self.found_at[reference.key] = was

    def is_absent(self, path: str) -> bool:
        try:
            return self._is_missing(path)
        except NoAnswer:
            return False

    def _where_it_was(self, places: list[str]) -> str:
        written_at = self._subject.substance_at
        is_right_after_write = self._subject.timing != "earlier"
        is_surely_absent = is_right_after_write
        for place in filter(str.isprintable, places):
            folder = self._status(os.path.dirname(place))
            is_folder_unchanged = folder is not None and folder.st_mtime <= written_at
            status = self._status(place)
            if status:
                return place if is_right_after_write or is_folder_unchanged or status.st_ctime <= written_at else UNSEEN
            if folder and not is_folder_unchanged:
                is_surely_absent = False  # it may have been removed in the moment since the write
        return ABSENT if is_surely_absent else UNSEEN

    def _is_gone(self, reference: PathReference, was: str, places: list[str]) -> bool:
        if was == ABSENT:
            return False
        if was != UNSEEN:
            # A relative path that is now in the session's own folder has not gone.
            return self._is_missing(was) and all(map(self._is_missing, places[:1]))
        return reference.path.startswith("/") and self._is_missing(reference.path) and self._was_likely_there(reference)

    def _is_sparse(self, places: list[str]) -> bool:
        for place in places[:2]:
            checkout = self._finder.checkout_at(place)
            if checkout and checkout.git_dir and self._status(f"{checkout.git_dir}/info/sparse-checkout"):
                index = self._status(f"{checkout.git_dir}/index")
                if is_left_out_as_sparse(checkout.path, self._finder.resolve(place)[0], index and index.st_mtime_ns):
                    return True
        return False

    def _was_likely_there(self, reference: PathReference) -> bool:
        """Guess at a missing absolute path whose line we did not see being written."""
        path = reference.path
        folder = os.path.dirname(path)
        # Directly under / it is a slash command or a route.
        if folder == "/" or self._is_missing(folder):
            return False
        # It may be a command with its arguments, or a file with a place in it.
        return all(self._is_missing(path[: found.start()]) for found in re.finditer(r"(?<!/)[ :#(,]", path))

    def _is_missing(self, path: str) -> bool:
        try:
            return path.startswith("/") and "\0" not in path and not self._finder.resolve(path)[1]
        except PermissionError:
            return False

    def _status(self, path: str) -> os.stat_result | None:
        try:
            real, mode = self._finder.resolve(path) if path.startswith("/") else ("", 0)
            return self._finder.disk.lstat(real or "/") if mode else None
        except NoAnswer:
            raise
        except OSError:
            return None
