"""The tables of state.db, as the steps that have led to them. Never change a step that has been released: add one."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from workfaced.notes.choices import Item, choice_from, key_of
from workfaced.notes.secrets import masked

_STEPS = (
    """
    CREATE TABLE versions (
        tranche TEXT, number INTEGER, written_at REAL, substance_at REAL, digest TEXT, substance TEXT, lines INTEGER,
        size INTEGER, data BLOB, PRIMARY KEY (tranche, number));
    CREATE TABLE logged (id INTEGER PRIMARY KEY, tranche TEXT, line TEXT, logged_at REAL, told INTEGER);
    CREATE INDEX logged_by_tranche ON logged (tranche);
    CREATE TABLE omissions (tranche TEXT, section TEXT, line TEXT, PRIMARY KEY (tranche, section, line));
    CREATE TABLE owner_notes (tranche TEXT, line TEXT, PRIMARY KEY (tranche, line));
    CREATE TABLE asks (
        tranche TEXT, session TEXT, section TEXT, line TEXT, PRIMARY KEY (tranche, session, section, line));
    CREATE TABLE receipts (
        number INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, tranche TEXT, session TEXT, occasion TEXT, route TEXT,
        brief_outcome TEXT, left_out TEXT, brief TEXT, text TEXT);
    CREATE INDEX receipts_by_time ON receipts (time);
    CREATE TABLE records (kind TEXT, key TEXT, saved_at REAL, value BLOB, PRIMARY KEY (kind, key));
    CREATE INDEX records_by_age ON records (saved_at)
    """,
    # From here on, the column `tranche` holds a tranche's id.
    """
    CREATE TABLE tranches (place TEXT PRIMARY KEY, id TEXT);
    CREATE INDEX tranches_by_id ON tranches (id);
    CREATE TABLE set_aside (time REAL, source TEXT, row TEXT);
    CREATE TABLE anchors (tranche TEXT, substance_at REAL, value BLOB, PRIMARY KEY (tranche, substance_at));
    CREATE TABLE authors (tranche TEXT, number INTEGER, author TEXT, PRIMARY KEY (tranche, number));
    CREATE TABLE homes (tranche TEXT PRIMARY KEY, worktree TEXT, repo TEXT, branch TEXT);
    CREATE INDEX homes_by_repo ON homes (repo);
    CREATE TABLE visits (
        session TEXT PRIMARY KEY, tranche TEXT, host TEXT, transcript TEXT, pid INTEGER, since REAL, until REAL);
    CREATE INDEX visits_by_tranche ON visits (tranche);
    CREATE TABLE secret AS SELECT randomblob(16) AS value;
    INSERT INTO tranches (place, id) SELECT DISTINCT tranche, tranche FROM versions
    """,
    """
    CREATE TABLE revisions (tranche TEXT, key TEXT, revision INTEGER, PRIMARY KEY (tranche, key));
    CREATE TABLE folders (tranche TEXT PRIMARY KEY, folder_id TEXT, real_path TEXT, copied TEXT, saves INTEGER);
    CREATE INDEX folders_by_id ON folders (folder_id);
    CREATE INDEX folders_by_path ON folders (real_path);
    CREATE TABLE notices (tranche TEXT, key TEXT, text TEXT, PRIMARY KEY (tranche, key));
    CREATE TABLE redacted (
        tranche TEXT, length INTEGER, longest_word INTEGER, checksum INTEGER, salt BLOB, digest BLOB);
    CREATE TABLE session_fields (
        session TEXT, field TEXT, tranche TEXT, saved_at REAL, value BLOB, PRIMARY KEY (session, field));
    CREATE INDEX session_fields_by_age ON session_fields (saved_at);
    CREATE INDEX session_fields_by_tranche ON session_fields (tranche);
    CREATE TEMP VIEW old AS
        SELECT kind, key, saved_at, CAST(value AS TEXT) AS json FROM records WHERE json_valid(CAST(value AS TEXT));
    INSERT INTO session_fields
        SELECT replace(key, '/outside', ''), field, coalesce(json_extract(json, '$.tranche'), ''), saved_at,
            CAST(json AS BLOB)
        FROM (SELECT *, CASE kind
            WHEN 'Sight' THEN iif(key LIKE '%/outside', 'seen_by_others', 'seen')
            WHEN 'Told' THEN 'cursor' WHEN 'Reminded' THEN 'reminders'
            WHEN 'Unattached' THEN 'unattached' WHEN 'Paced' THEN 'auto_compact' END AS field FROM old)
        WHERE field IS NOT NULL;
    INSERT INTO session_fields
        SELECT key, column1, json_extract(json, '$.tranche'), saved_at, CAST(CASE column1
            WHEN 'pinned' THEN json_set(json, '$.summary_id', iif(
                json_extract(json, '$.follows_summary'), CAST(json_extract(json, '$.current_to') AS TEXT), NULL))
            WHEN 'next_brief' THEN coalesce(json_extract(json, '$.next_brief'), 'null')
            ELSE json_quote(json_extract(json, '$.pending')) END AS BLOB)
        FROM old, (VALUES ('pinned'), ('next_brief'), ('pending_text')) WHERE kind = 'Fixed';
    DROP VIEW old;
    DELETE FROM records WHERE kind IN ('Sight', 'Told', 'Reminded', 'Unattached', 'Paced', 'Fixed');
    ALTER TABLE visits ADD COLUMN reported_at REAL DEFAULT 0;
    ALTER TABLE visits ADD COLUMN worktree TEXT DEFAULT '';
    ALTER TABLE versions ADD COLUMN live_state_at REAL DEFAULT 0;
    ALTER TABLE versions ADD COLUMN live_state TEXT DEFAULT '';
    UPDATE versions SET live_state_at = substance_at;
    CREATE TABLE stretches (session TEXT, tranche TEXT, host TEXT, transcript TEXT, since REAL, until REAL);
    CREATE INDEX stretches_by_session ON stretches (session);
    CREATE INDEX stretches_by_tranche ON stretches (tranche);
    INSERT INTO stretches
        SELECT session, tranche, host, transcript, iif(EXISTS (
            SELECT 1 FROM receipts WHERE session = visits.session AND tranche NOT IN ('', visits.tranche)
        ), since, 0), until
        FROM visits ORDER BY since;
    CREATE TABLE pending_migrations (name TEXT);
    INSERT INTO pending_migrations VALUES ('copy choices to folders'), ('date the live states')
    """,
    """
    CREATE TABLE seals (tranche TEXT, sign TEXT, version INTEGER, receipt INTEGER, PRIMARY KEY (tranche, sign));
    CREATE TEMP VIEW old AS
        SELECT session, tranche, saved_at, CAST(value AS TEXT) AS json FROM session_fields
        WHERE field = 'pinned' AND json_valid(CAST(value AS TEXT));
    INSERT INTO session_fields
        SELECT session, 'pins', tranche, saved_at,
            CAST(json_array(json_set(json, '$.version', json_extract(json, '$.made_at'))) AS BLOB)
        FROM old WHERE json_extract(json, '$.text') != '';
    INSERT INTO session_fields
        SELECT session, 'summary_id', tranche, saved_at, CAST(json_quote(json_extract(json, '$.summary_id')) AS BLOB)
        FROM old WHERE json_type(json, '$.summary_id') = 'text';
    DROP VIEW old;
    DELETE FROM session_fields WHERE field = 'pinned';

    UPDATE session_fields SET value = CAST(replace(replace(replace(replace(CAST(value AS TEXT),
        '"trouble":', '"reported_error":'), '"flush_found_written_at":', '"written_at_when_reminded":'),
        '"spell":', '"prompted_at":'), '"compacts_from":', '"tokens_at_flush":') AS BLOB);
    CREATE TEMP VIEW old AS
        SELECT rowid AS row, field, CAST(value AS TEXT) AS json FROM session_fields
        WHERE json_valid(CAST(value AS TEXT));
    UPDATE session_fields SET value = CAST(json_set(CAST(value AS TEXT), '$.omissions', json((
            SELECT json_group_array(omission_id(section, line)) FROM omissions WHERE tranche = session_fields.tranche
        ))) AS BLOB)
        WHERE rowid IN (SELECT row FROM old WHERE field = 'cursor' AND json_extract(json, '$.omissions') IS NULL);
    UPDATE session_fields SET value = CAST(replace(CAST(value AS TEXT), '"omissions":null', '"omissions":[]') AS BLOB);
    UPDATE session_fields SET value = CAST(json_set(CAST(value AS TEXT), '$.time', saved_at) AS BLOB)
        WHERE rowid IN (SELECT row FROM old WHERE field = 'next_brief' AND json_extract(json, '$.text') IS NOT NULL);
    DROP VIEW old;

    ALTER TABLE logged RENAME TO log_backup;
    ALTER TABLE anchors RENAME TO baselines;
    UPDATE baselines SET value = CAST(json_set(CAST(value AS TEXT), '$.live_state_at', substance_at) AS BLOB)
        WHERE iif(json_valid(CAST(value AS TEXT)),
            NOT coalesce(json_extract(CAST(value AS TEXT), '$.live_state_at'), 0), 0);
    UPDATE receipts SET text = masked(text), brief = masked(brief), route = replace(route, 'net', 'backup');

    CREATE TABLE choices (
        tranche TEXT, key TEXT, revision INTEGER, section TEXT, line TEXT, is_copied INTEGER,
        PRIMARY KEY (tranche, key));
    INSERT OR IGNORE INTO choices
        SELECT tranche, choice_key(section, line), 1, section, line, tranche IN (SELECT tranche FROM folders) FROM (
            SELECT tranche, section, line FROM omissions UNION ALL SELECT tranche, NULL, line FROM owner_notes)
        WHERE line IS NOT NULL;
    INSERT INTO choices SELECT tranche, key, revision, NULL, NULL, 1 FROM revisions WHERE true
        ON CONFLICT (tranche, key) DO UPDATE SET revision = excluded.revision;
    DROP TABLE omissions;
    DROP TABLE owner_notes;
    DROP TABLE revisions;

    CREATE TABLE attachments (
        session TEXT, tranche TEXT, host TEXT, transcript TEXT, pid INTEGER, since REAL, until REAL, reported_at REAL,
        worktree TEXT, covers_from REAL, covers_until REAL, name TEXT, is_headless INTEGER,
        is_latest INTEGER);
    CREATE INDEX attachments_by_session ON attachments (session);
    CREATE INDEX attachments_by_tranche ON attachments (tranche);
    CREATE INDEX attachments_by_time ON attachments (coalesce(until, since));
    CREATE INDEX attachments_with_a_process ON attachments (pid) WHERE pid AND until IS NULL;
    INSERT INTO attachments
        SELECT session, tranche, host, transcript, 0, since, coalesce(until, since), 0, '', since, until, '', 0,
            rowid IN (SELECT max(rowid) FROM stretches GROUP BY session)
        FROM stretches ORDER BY rowid;
    UPDATE attachments SET (pid, since, until, reported_at, worktree) = (
            SELECT pid, since, until, reported_at, worktree FROM visits WHERE session = attachments.session)
        WHERE is_latest AND (session, tranche) IN (SELECT session, tranche FROM visits);
    DROP TABLE visits;
    DROP TABLE stretches;

    CREATE TABLE flags (tranche TEXT, name TEXT, PRIMARY KEY (tranche, name));
    INSERT INTO flags SELECT DISTINCT tranche, 'known here' FROM attachments;

    CREATE TABLE syncs (
        tranche TEXT, remote TEXT, ref TEXT, repo TEXT, base TEXT, pending TEXT, digest TEXT, name TEXT, time REAL,
        PRIMARY KEY (tranche, remote));

    ALTER TABLE homes RENAME TO locations_to_move;
    ALTER TABLE redacted RENAME TO redactions_to_move;
    ALTER TABLE tranches ADD COLUMN real_path TEXT DEFAULT '';
    ALTER TABLE tranches ADD COLUMN next_id TEXT;
    CREATE INDEX tranches_by_path ON tranches (real_path);
    CREATE INDEX tranches_with_next_id ON tranches (next_id) WHERE next_id IS NOT NULL;
    INSERT OR IGNORE INTO tranches (place, id)
        SELECT tranche, tranche FROM (
            SELECT tranche FROM versions UNION SELECT tranche FROM choices UNION SELECT tranche FROM folders
            UNION SELECT tranche FROM receipts UNION SELECT tranche FROM attachments
            UNION SELECT tranche FROM redactions_to_move)
        WHERE tranche != '' AND tranche NOT LIKE '#%' AND tranche NOT IN (SELECT id FROM tranches);
    UPDATE tranches SET
        real_path = coalesce((SELECT real_path FROM folders WHERE tranche = id), ''),
        next_id = coalesce((SELECT folder_id FROM folders WHERE tranche = id), '');
    DROP TABLE folders;
    DELETE FROM pending_migrations WHERE name = 'copy choices to folders';
    INSERT INTO pending_migrations VALUES ('take the ids of the folders'), ('move redactions'), ('fill the folders')
    """,
)
VERSION = len(_STEPS)
# The oldest library whose SQL we keep to. Debian 11 and RHEL 9 have it.
OLDEST_SQLITE = (3, 34)
# Each has a column `tranche`, with its id. So has `attachments`, which outlasts a tranche.
TABLES_OF_A_TRANCHE = (
    "versions",
    "baselines",
    "authors",
    "log_backup",
    "receipts",
    "choices",
    "notices",
    "seals",
    "flags",
    "syncs",
    "asks",
    "session_fields",
    "locations_to_move",
    "redactions_to_move",
)


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection, path: Path | None = None) -> None:
    """Apply all the steps that the database lacks, or none. The file at `path` is first copied beside itself."""
    connection.create_function("masked", 1, lambda text: masked(text) if isinstance(text, str) else text)
    connection.create_function("omission_id", 2, lambda section, line: Item(section, line).id)
    connection.create_function("choice_key", 2, lambda section, line: key_of(choice_from(section, line)))
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        # Asked again under the lock: another process may have got here first.
        version = version_of(connection)
        if version >= VERSION:
            return
        if version and path:
            _copy(path, Path(f"{path}.schema-{version}"))
        for statement in ";".join(_STEPS[version:]).split(";"):
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {VERSION}")


def _copy(path: Path, target: Path) -> None:
    draft = Path(f"{target}.draft")
    try:
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(draft)) as copy:
            source.backup(copy)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
