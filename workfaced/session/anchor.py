"""Records what the reality check compares with: each HEAD, and which paths were there, as the notes were written."""

import os
from collections.abc import Sequence
from contextlib import suppress

from workfaced.notes.references import PathReference
from workfaced.repos.checkout import Checkout
from workfaced.store.local.history import ABSENT, UNSEEN, Baseline


def completed(
    anchor: Baseline,
    written_at: float,
    is_witnessed: bool,
    checkouts: Sequence[Checkout],
    references: Sequence[PathReference],
    folders: Sequence[str],
) -> Baseline:
    """What has not changed since the write is as it was then, however late we look. Relative paths are in `folders`."""
    new = (checkout for checkout in checkouts if checkout.path not in anchor.heads and checkout.path.isprintable())
    heads = anchor.heads | {checkout.path: head for checkout in new if (head := checkout.head(written_at))}
    paths = {}
    for reference in references:
        if reference.key in anchor.paths:
            paths[reference.key] = anchor.paths[reference.key]
        elif reference.is_current and (places := places_of(reference, folders)):
            paths[reference.key] = _whereabouts(places, written_at, is_witnessed)
    return Baseline(heads, paths)


def places_of(reference: PathReference, folders: Sequence[str]) -> list[str]:
    return [reference.path] if reference.path[0] == "/" else [f"{folder}/{reference.path}" for folder in folders]


def _whereabouts(places: list[str], written_at: float, is_witnessed: bool) -> str:
    is_sure = is_witnessed
    for place in filter(str.isprintable, places):
        is_still = False
        with suppress(OSError):
            is_still = os.stat(os.path.dirname(place)).st_mtime <= written_at
        try:
            is_older = os.lstat(place).st_ctime <= written_at
        except OSError:
            is_sure &= is_still or not os.path.isdir(os.path.dirname(place))
        else:
            return place if is_witnessed or is_still or is_older else UNSEEN
    return ABSENT if is_sure else UNSEEN
