"""Carries out effects. The daemon, its worker and the fallback all write through here.

Files are written at once. Rows of state.db join a queue that is flushed after the reply, so that no reply waits for it.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import structs

from workfaced.services import Services
from workfaced.session import effects
from workfaced.session.effects import Effect
from workfaced.session.facts import Notice
from workfaced.store.choices import ChoiceStore
from workfaced.store.local import session_states
from workfaced.store.local.asks import Asks
from workfaced.store.local.attachments import Attachments
from workfaced.store.local.history import History
from workfaced.store.local.locations import Locations
from workfaced.store.local.log_backup import LogBackup, mark_told, release
from workfaced.store.local.owner_notices import OwnerNotices
from workfaced.store.local.receipts import Receipts
from workfaced.store.local.redacted import Redacted
from workfaced.store.local.stretches import Stretches
from workfaced.store.shared import notes_file, whereabouts


def commit(services: Services, wanted: Iterable[Effect]) -> None:
    """Raises OSError if a marker cannot be written."""
    for effect in wanted:
        match effect:
            case effects.Attach(session, tranche):
                services.timeouts.has_written = True
                services.root.attach(session, tranche)
                notes_file.reopen(tranche)
            case effects.RemoveFile(path):
                with suppress(OSError):
                    os.unlink(path)
            case effects.DismissStateNotice():
                services.database.notices.dismiss()
            case _:
                services.writes.add(partial(_write_rows, services, effect))


def _write_rows(services: Services, effect: Effect) -> None:
    database = services.database
    match effect:
        case effects.SaveSession():
            session_states.save(database, [effect])
        case effects.SaveRecord(kind, key, value):
            services.records.save(kind, key, value)
        case effects.SaveReceipt(receipt):
            Receipts(database).add(receipt)
        case effects.BeginAttachment():
            Attachments(database).begin(effect)
            Stretches(database).begin(effect)
        case effects.EndAttachment(session, time, is_detached):
            Attachments(database).end(session, time)
            if is_detached:
                Stretches(database).end(session, time)
        case effects.QueueNotice(tranche, key, text):
            OwnerNotices(database, tranche).queue([Notice(key, text)])
        case effects.MarkLeftOffTold(session, time):
            Attachments(database).mark_reported(session, time)
        case effects.ForgetProcess(session, pid):
            Attachments(database).forget_process(session, pid)
        case effects.SaveLocation(written, location, home):
            if location.is_own:
                Locations(database).save(written.id, location)
            # Outside the root the folder may be a repo's. Redacted text must not come back in a branch's name.
            if services.root.holds(written):
                branch = Redacted(database, written.id).text(location.branch)
                whereabouts.add_location(written, structs.replace(location, branch=branch), home)
        case effects.SaveLiveStateRecord(written, record, home):
            encoded = Redacted(database, written.id).json(msgspec.json.encode(record))
            with suppress(msgspec.ValidationError):
                whereabouts.save_live_state(written, msgspec.json.decode(encoded, type=type(record)), home)
        case effects.RecordVersion(tranche, data, written_at):
            History(database, tranche).record(notes_file.parse(data), written_at)
        case effects.SetVersionAuthor(tranche, digest, author):
            History(database, tranche).credit(digest, author)
        case effects.SaveBaseline(tranche, substance_at, baseline):
            History(database, tranche).save_baseline(substance_at, baseline)
        case effects.BackUpLogLine(tranche, line):
            LogBackup(database, tranche).add(line)
        case effects.ForgetBackedUpLogLines(ids):
            release(database, ids)
        case effects.MarkLogLinesTold(ids):
            mark_told(database, ids)
        case effects.DropAsks(tranche, session, items):
            for item in items:
                Asks(database, tranche).drop(session, item)
        case effects.MarkNoticesTold(tranche, keys):
            OwnerNotices(database, tranche).mark_told(keys)
        case effects.SyncFolderChoices(tranche):
            ChoiceStore(database, tranche).sync_quietly()
        case effects.FollowMove(tranche, old_place, new_place, home):
            services.root.follow_move(tranche, old_place, new_place, home)
        case _:
            raise TypeError(f"{type(effect).__name__} is no change to state.db")
