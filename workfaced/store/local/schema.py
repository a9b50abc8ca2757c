"""The tables of state.db, as the steps that have led to them. Never change a step that has been released: add one.

Some tables have older names than the code that uses them: `anchors` holds baselines, `homes` locations, `visits`
attachments and `logged` the log's backup.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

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
)
VERSION = len(_STEPS)
# The oldest library whose SQL we keep to. Debian 11 and RHEL 9 have it.
OLDEST_SQLITE = (3, 34)
TABLES_OF_A_TRANCHE = (
    "versions",
    "anchors",
    "authors",
    "logged",
    "receipts",
    "omissions",
    "owner_notes",
    "revisions",
    "folders",
    "notices",
    "redacted",
    "asks",
    "homes",
    "visits",
    "stretches",
    "session_fields",
)


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection, path: Path | None = None) -> None:
    """Apply all the steps that the database lacks, or none. The file at `path` is first copied beside itself."""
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
