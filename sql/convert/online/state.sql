-- An online conversion builds a copy of each table that must widen, keeps it equal to the table, and swaps it in.
-- Each copy has a schema of its own, so that it and its indexes have their final names from the start. One more
-- schema, the conversion's home, records how far the work has come. Every piece of work commits with its record.

-- A default ties the home to its table, through a rename or a dump.
CREATE FUNCTION shardid._online_home(tbl regclass) RETURNS regnamespace
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT record.relnamespace::regnamespace
    FROM pg_depend d
    JOIN pg_attrdef tie ON (d.classid, d.objid) = ('pg_attrdef'::regclass, tie.oid)
    JOIN pg_class record ON record.oid = tie.adrelid AND record.relname = 'shardid_copies'
    WHERE (d.refclassid, d.refobjid) = ('pg_class'::regclass, tbl)
      -- A home holds statements to run, so a stranger's is ignored.
      AND pg_has_role(record.relowner, shardid._owner_of('pg_class'::regclass, tbl::oid), 'USAGE')
$$;

-- The statements that make a schema which only its owner can enter, whatever the default privileges.
CREATE FUNCTION shardid._private_schema(schema text, owner regrole) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[format('CREATE SCHEMA %s', schema), format('ALTER SCHEMA %s OWNER TO %s', schema, owner)]
        || ARRAY(SELECT shardid._privileges('SCHEMA ' || schema, NULL::aclitem[], acldefault('n', owner), owner))
$$;

-- Whatever writes to a copy also updates its row in shardid_copies, so the row's xmin tells which snapshots see the
-- copy complete. The padding and the fill factor make the next reader prune the row's old version. On a standby
-- without hot_standby_feedback, of whose snapshots we know nothing, that cancels the ones that are too old.
CREATE FUNCTION shardid._home_creation(tbl regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._private_schema(home, owner) || format($sql$
        CREATE TABLE %1$s.shardid_copies (
            tbl regclass DEFAULT %2$L::regclass, source regclass, number oid, fingerprint text, built integer,
            padding character(1000) DEFAULT '') WITH (fillfactor = 10);
        CREATE TABLE %1$s.shardid_remaining (place bigint, statement text, locks regclass[]);
        ALTER TABLE %1$s.shardid_copies OWNER TO %3$s, REPLICA IDENTITY FULL;
        ALTER TABLE %1$s.shardid_remaining OWNER TO %3$s, REPLICA IDENTITY FULL$sql$, home, tbl, owner)
    FROM format('shardid_online_%s', tbl::oid) home, shardid._owner_of('pg_class'::regclass, tbl::oid) owner
$$;

-- Lets one session at a time work on a conversion.
CREATE FUNCTION shardid._enter_home(tbl regclass) RETURNS regnamespace
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    home CONSTANT regnamespace := shardid._online_home(tbl);
BEGIN
    IF home IS NULL THEN
        RAISE undefined_table;
    END IF;
    EXECUTE format('LOCK TABLE %s.shardid_copies IN SHARE ROW EXCLUSIVE MODE', home);
    -- The session that held the lock may have swapped the table.
    IF shardid._online_home(tbl) IS NULL THEN
        RAISE undefined_table;
    END IF;
    RETURN home;
EXCEPTION WHEN undefined_table OR invalid_schema_name THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('no online conversion of %s is under way', tbl),
        DETAIL = 'It has not begun, or another session cancelled or finished it.',
        HINT = 'Ask shardid.convert_online_plan for what is left.';
END $$;

-- The copies that a home records. `built` counts the statements of _copy_builds that have run.
CREATE FUNCTION shardid._copies(home regnamespace)
RETURNS TABLE (source regclass, schema text, fingerprint text, built integer, written_by xid)
LANGUAGE plpgsql ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF home IS NOT NULL THEN
        RETURN QUERY EXECUTE format(
            'SELECT source, ''shardid_copy_'' || number::text, fingerprint, built, xmin FROM %s.shardid_copies', home);
    END IF;
END $$;

-- A copy and its log.
CREATE FUNCTION shardid._tables_in(schema text) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid::regclass FROM pg_class WHERE relnamespace = to_regnamespace(schema) AND relkind = 'r'
$$;

CREATE FUNCTION shardid._record_work(home regnamespace, source regclass, built integer) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('UPDATE %s.shardid_copies SET built = $2 WHERE source = $1', home) USING source, built;
END $$;

-- What a swap left to do. A statement with `locks` needs those tables to itself for a moment.
CREATE FUNCTION shardid._remaining(home regnamespace) RETURNS TABLE (place bigint, statement text, locks regclass[])
LANGUAGE plpgsql ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF home IS NOT NULL THEN
        RETURN QUERY EXECUTE format('SELECT place, statement, locks FROM %s.shardid_remaining', home);
    END IF;
END $$;

-- The tables to copy, each with its columns to widen. A partitioned table has no rows, and is altered in place.
CREATE FUNCTION shardid._sources(columns shardid._column[]) RETURNS TABLE (source regclass, names name[])
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT relation, array_agg(name ORDER BY name)
    FROM unnest(columns) JOIN pg_class c ON c.oid = relation WHERE c.relkind = 'r' GROUP BY relation
$$;
