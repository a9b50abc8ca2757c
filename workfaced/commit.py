"""Carries out effects. The daemon, its worker and the fallback all write through here.

What a reply reports as done is written before it. All else joins a queue that is flushed after the reply.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from workfaced.data.notice import Notice
from workfaced.errors import Refusal
from workfaced.services import Services
from workfaced.session import effects
from workfaced.session.effects import Effect, Promised
from workfaced.store import flags, session_states
from workfaced.store.asks import Asks
from workfaced.store.attachments import Attachments
from workfaced.store.history import History
from workfaced.store.log_backup import LogBackup, mark_told, release
from workfaced.store.owner_notices import OwnerNotices
from workfaced.store.receipts import Receipts
from workfaced.store.records import MAX_AGE_SECONDS
from workfaced.tranche import notes_file
from workfaced.tranche.choices import ChoiceStore
from workfaced.tranche.redaction import follow_redaction


def commit_now(services: Services, promised: Iterable[Promised]) -> list[str]:
    """Make the writes, and return warnings for the caller. Raises Refusal if one cannot be made."""
    warnings = []
    for effect in promised:
        warnings.append(_keep_promise(services, effect))
        services.timeouts.note_write()
    return list(filter(None, warnings))


def commit(services: Services, wanted: Iterable[Effect]) -> None:
    for effect in wanted:
        match effect:
            case effects.RemoveFile(path):
                with suppress(OSError):
                    os.unlink(path)
            case effects.ReadAhead():
                services.recaps.expect(effect.transcript)
            case effects.CheckBranches():
                pass  # whoever sent the reply follows it up
            case effects.KeepRecap(transcript, recap):
                services.recaps.keep(transcript, recap)
            case effects.DismissStateNotice():
                services.database.notices.dismiss()
            case effects.SaveLocation(tranche, location, home):
                services.writes.add_file_write(partial(services.root.repos.add_location, tranche, location, home))
            case effects.SaveLiveStateRecord(tranche, record, home):
                services.writes.add_file_write(partial(services.root.repos.save_live_state, tranche, record, home))
            case effects.ExtendLineage(tranche, substances):
                services.writes.add_file_write(partial(services.root.repos.extend_lineage, tranche, substances))
            case effects.MendFolder(tranche):
                services.writes.add_file_write(partial(services.root.mend, tranche))
            case _:
                services.writes.add(partial(_write_rows, services, effect))


def _keep_promise(services: Services, effect: Promised) -> str:
    root = services.root
    match effect:
        case effects.Attach(session, tranche):
            try:
                root.attach(session, tranche)
                notes_file.reopen(tranche)
            except OSError as error:
                folder = root.markers.folder
                raise Refusal(
                    f"This session was not attached: {folder} cannot be written ({error.strerror})."
                ) from None
        case effects.Detach(session):
            root.markers.remove(session)
        case effects.MarkDone(tranche):
            notes_file.mark_done(tranche)
        case effects.SaveChoices(tranche, entries):
            services.database.require()
            root.identities.record(tranche)
            return ChoiceStore(services.database, tranche).save(entries)
        case effects.SaveAsk(identity, session, item, is_wanted):
            asks = Asks(services.database, identity)
            (asks.add if is_wanted else asks.drop)(session, item)
    return ""


def _write_rows(services: Services, effect: Effect) -> None:
    database = services.database
    match effect:
        case effects.SaveSession(session, tranche, state, fields):
            session_states.save(database, [session], tranche, {name: getattr(state, name) for name in fields})
        case effects.SaveRecord(kind, key, value):
            services.records.save(kind, key, value)
        case effects.SaveReceipt(receipt):
            Receipts(database).add(receipt)
        case effects.BeginAttachment(attachment, parent):
            Attachments(database).begin(attachment, parent)
            Attachments(database).drop_unattached_before(attachment.since - MAX_AGE_SECONDS)
        case effects.SetFlag(tranche, flag, is_set):
            flags.change(database, tranche, flag, is_set)
        case effects.EndAttachment(session, time, is_detached):
            Attachments(database).end(session, time, is_detached)
        case effects.QueueNotice(tranche, key, text):
            OwnerNotices(database, tranche).queue([Notice(key, text)])
        case effects.MarkLeftOffTold(session, time):
            Attachments(database).mark_reported(session, time)
        case effects.ForgetProcess(session, pid):
            Attachments(database).forget_process(session, pid)
        case effects.RecordVersion(tranche, data, written_at, follows):
            History(database, tranche).record(notes_file.parse(data), written_at, follows)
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
        case effects.RecordPlace(found):
            services.root.identities.record(found)
        case effects.ExpectId(tranche, next_id):
            services.root.identities.expect_id(tranche, next_id)
        case effects.EraseLogBackup(tranche):
            LogBackup(database, tranche).erase()
        case effects.FollowMove(tranche, old_place, new_place, home):
            services.root.follow_move(tranche, old_place, new_place, home)
        case effects.FollowRedaction(redacted, signs, texts):
            follow_redaction(database, redacted, signs, texts)
        case _:
            raise TypeError(f"{type(effect).__name__} is no change to state.db")
