"""The stored format: how a catalogue is made, recognised and upgraded.

An upgrade only adds, so the previous release can run beside this one, and after a rollback. Two
numbers are therefore stored: the catalogue's format, and the oldest whose release may still use it.
"""

import secrets

from sqlalchemy import (
    Column,
    Connection,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    inspect,
    select,
    text,
)

from singable.catalogue import full_text, schema
from singable.errors import CatalogueError

FORMAT = 5
OLDEST_FORMAT = 4
OLDEST_READER = 2  # Raise it only for a change that no supported release would be confused by.

MIGRATE = "run `singable migrate` as the role that owns its tables"

_versions = MetaData()
# Every release looks for the oldest reader under the name `alembic_version`.
_format, _oldest_reader = (
    Table(
        name,
        _versions,
        Column("version_num", String(32), nullable=False),
        PrimaryKeyConstraint("version_num", name=f"{name}_pkc"),
    )
    for name in ("format_version", "alembic_version")
)
_ADDED_IN_5 = [
    schema.profiles,
    schema.restored_items,
    schema.screenings,
    schema.blocks,
    schema.block_keys,
    schema.audio_fingerprints,
    schema.audio_keys,
    schema.tunes,
    schema.item_tunes,
    schema.unscrubbed,
]

# A trigger, so that the takedown of any release erases the uploads known to hold the song's words.
_AFFECTED = """
SELECT item_id FROM review_candidates WHERE song_id = OLD.id AND verdict <> 'no_match'
UNION SELECT item_id FROM review_decisions WHERE song_id = OLD.id AND undone_at IS NULL
UNION SELECT id FROM review_items WHERE query = OLD.id OR sha256 = OLD.audio_sha256
"""
_TAKEDOWN = f"""
DELETE FROM review_words WHERE item_id IN ({_AFFECTED});
UPDATE review_items SET state = 'withdrawn' WHERE id IN ({_AFFECTED}) AND decision_id IS NULL;
"""
_TRIGGER = "CREATE TRIGGER review_takedown BEFORE DELETE ON songs FOR EACH ROW"
_SQLITE_4 = f"{_TRIGGER} BEGIN {_TAKEDOWN} END"
_POSTGRES_4 = f"""
DO $$ BEGIN
    CREATE EXTENSION IF NOT EXISTS vector;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE 'this role may not install pgvector: have a superuser run `CREATE EXTENSION vector` here';
END $$;
ALTER TABLE vectors ALTER vectors SET STORAGE EXTERNAL;  -- They do not compress.
CREATE FUNCTION review_takedown() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN {_TAKEDOWN} RETURN OLD; END $$;
{_TRIGGER} EXECUTE FUNCTION review_takedown()
"""
_POSTGRES_5 = f"""
-- Deleting a table's row from `unscrubbed` rewrites that table, with its owner's rights.
CREATE OR REPLACE FUNCTION scrub() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$ BEGIN
    EXECUTE format('CLUSTER %I.%I USING %I', TG_TABLE_SCHEMA, OLD.name, OLD.name || '_pkey');
    RETURN OLD;
END $$;
REVOKE ALL ON FUNCTION scrub FROM PUBLIC;
DROP TRIGGER IF EXISTS scrub ON unscrubbed;
CREATE TRIGGER scrub AFTER DELETE ON unscrubbed FOR EACH ROW EXECUTE FUNCTION scrub();

-- ANALYZE would copy whole lyrics into pg_statistic.
ALTER TABLE songs ALTER lyrics SET STATISTICS 0;
ALTER TABLE vectors ALTER lines SET STATISTICS 0;
DO $$ BEGIN  -- Setting a column's type drops what ANALYZE has copied. A user's view prevents it.
    ALTER TABLE vectors ALTER lines TYPE text;
    ALTER TABLE songs ALTER lyrics TYPE text;
EXCEPTION WHEN feature_not_supported THEN NULL; END $$;

-- Whoever may use the songs may use the new tables.
DO $$ DECLARE given record; BEGIN
    FOR given IN SELECT acl.* FROM pg_class, aclexplode(relacl) acl WHERE oid = 'songs'::regclass
    LOOP EXECUTE format(
        'GRANT %s ON search_texts, {", ".join(table.name for table in _ADDED_IN_5)} TO %s',
        given.privilege_type,
        CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END
    ); END LOOP;
END $$
"""
# For each table of tunes, the table whose rows they go with, and both keys.
_TUNES = {
    "tunes": ("songs", "song_id = OLD.id"),
    "review_tunes": ("review_words", "item_id = OLD.item_id"),
}
_SQLITE_TUNES = "CREATE TRIGGER {0}_forget AFTER DELETE ON {1} BEGIN DELETE FROM {0} WHERE {2}; END"
_POSTGRES_TUNES = """
CREATE OR REPLACE FUNCTION {0}_forget() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN DELETE FROM {0} WHERE {2}; RETURN NULL; END $$;
DROP TRIGGER IF EXISTS {0}_forget ON {1};
CREATE TRIGGER {0}_forget AFTER DELETE ON {1} FOR EACH ROW EXECUTE FUNCTION {0}_forget()
"""
_MAY_ALTER = """
SELECT pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE')
FROM pg_class WHERE oid = 'songs'::regclass
"""


def create(sql: Connection) -> None:
    """Make an empty catalogue: one of format 4, upgraded as any other is."""
    tables = [table for table in schema.metadata.sorted_tables if table not in _ADDED_IN_5]
    schema.metadata.create_all(sql, tables)
    _versions.create_all(sql)
    sql.execute(text(_POSTGRES_4 if is_postgres(sql) else _SQLITE_4))
    sql.execute(schema.state.insert(), {"revision": 0})
    sql.execute(schema.writes.insert(), {"revision": 0, "stamp": secrets.token_hex(8)})
    sql.execute(_format.insert(), {"version_num": str(OLDEST_FORMAT)})
    sql.execute(_oldest_reader.insert(), {"version_num": str(OLDEST_READER)})
    upgrade(sql)


def upgrade(sql: Connection) -> None:
    """Bring a catalogue to the newest format, unless this role may not alter its tables."""
    if is_current(sql) or (is_postgres(sql) and not sql.scalar(text(_MAY_ALTER))):
        return
    schema.metadata.create_all(sql, _ADDED_IN_5)  # A restore of format 4 may have left them.
    full_text.create(sql)
    for table, owner in _TUNES.items():
        sql.execute(schema.metadata.tables[table].delete())  # Any that are left are other songs'.
        sql.execute(
            text((_POSTGRES_TUNES if is_postgres(sql) else _SQLITE_TUNES).format(table, *owner))
        )
    if is_postgres(sql):
        from singable.catalogue.mean_vectors import relabel_all  # It imports this module.

        sql.execute(text(_POSTGRES_5))
        relabel_all(sql)
    sql.execute(_format.update().values(version_num=str(FORMAT)))


def check(sql: Connection, location: str) -> None:
    """Raise `CatalogueError` unless the database is a catalogue that this release can use."""
    tables = set(inspect(sql).get_table_names())
    if not {_oldest_reader.name, schema.state.name, schema.songs.name} <= tables:
        raise CatalogueError(f"{location} is not a catalogue: its tables are not ours")
    reader = str(sql.scalar(select(_oldest_reader)))
    if not reader.isdecimal() or int(reader) > FORMAT:
        raise CatalogueError(
            f"{location} has format {reader}, and this release reads up to {FORMAT}: "
            "upgrade Singable"
        )
    if (own := read(sql) if _format.name in tables else int(reader)) < OLDEST_FORMAT:
        raise CatalogueError(
            f"{location} has format {own}, and this release reads {OLDEST_FORMAT} and later: "
            "export it with the version that made it, and add the export to a new catalogue"
        )


def read(sql: Connection) -> int:
    """Return the catalogue's format."""
    return int(sql.scalar(select(_format)) or 0)


def is_current(sql: Connection) -> bool:
    """Whether the catalogue has the tables of format 5."""
    return read(sql) >= FORMAT


def is_postgres(sql: Connection) -> bool:
    return sql.dialect.name == "postgresql"
