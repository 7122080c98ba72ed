-- Keeping a copy equal to its table. A trigger logs each old row with the sign -1 and each new row with +1. Once the
-- copy is filled, this holds under every snapshot:
--
--     the table = the copy + the log
--
-- Sums need no key and no order. Applying entries moves them from the log to the copy. At first only the conversion
-- does that. Before the swap each writer applies its own as it commits, which is called mirroring, so that the log
-- is empty under every new snapshot. A writer that cannot do so leaves its entries to the conversion.

-- The condition that finds the row net.content in the copy through a unique index, or null if there is none.
CREATE FUNCTION shardid._same_key(source regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format('copy.%1$I OPERATOR(%2$s.%3$s) (net.content).%1$I',
                             a.attname, equals.oprnamespace::regnamespace, equals.oprname), ' AND ' ORDER BY a.attnum)
    FROM pg_index i
    CROSS JOIN unnest(i.indkey, i.indclass, i.indcollation) part (number, class, collation_id)
    JOIN pg_attribute a ON (a.attrelid, a.attnum, a.attcollation) = (source, number, collation_id) AND a.attnotnull
    -- An integer[] has no equality with its copy.
    JOIN pg_opclass o ON o.oid = class AND o.opcintype <> 'anyarray'::regtype
    JOIN pg_am am ON am.oid = o.opcmethod AND am.amname = 'btree'
    JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
    JOIN pg_operator equals ON equals.oid = amopopr
    WHERE i.indrelid = source AND i.indisunique AND i.indpred IS NULL
    GROUP BY i.indexrelid, i.indnkeyatts HAVING count(*) = i.indnkeyatts
    ORDER BY i.indnkeyatts, 1 LIMIT 1
$$;

-- The body of shardid_apply(since, until), which applies the entries of those transactions and counts them. Rows are
-- compared as text, since not every type has an equality, and an integer prints as its bigint does. The copy computes
-- its generated columns anew, so what was added is compared too.
CREATE FUNCTION shardid._apply_body(source regclass, schema text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($body$
        #variable_conflict use_column
        DECLARE
            entries bigint;
            missing numeric;
            differs boolean;
        BEGIN
            %1$s
            WITH taken AS (
                DELETE FROM %2$s.shardid_log AS net WHERE xact BETWEEN $1 AND $2
                RETURNING sign, content, ROW(%9$s)::text COLLATE "C" AS image
            ), net AS (
                SELECT DISTINCT ON (image) content, image, sum(sign) OVER (PARTITION BY image) AS total FROM taken
            ), removed AS (
                DELETE FROM %3$s WHERE ctid = ANY (ARRAY(
                    SELECT twin.ctid FROM net, LATERAL (
                        SELECT ctid FROM %3$s AS copy WHERE %7$s AND ROW(%6$s)::text = net.image
                        LIMIT greatest(-net.total, 0) FOR UPDATE SKIP LOCKED) twin
                    WHERE net.total < 0))
                RETURNING 1
            ), added AS (
                INSERT INTO %3$s AS copy (%4$s) OVERRIDING SYSTEM VALUE
                SELECT %5$s FROM net, generate_series(1::bigint, net.total)
                WHERE (SELECT count(*) FROM removed) IS NOT NULL  -- The old rows go first.
                RETURNING ROW(%6$s)::text AS image
            )
            SELECT (SELECT count(*) FROM taken),
                   (SELECT sum(-total) FROM net WHERE total < 0) - (SELECT count(*) FROM removed)::numeric,
                   EXISTS (SELECT image FROM net WHERE total > 0 EXCEPT SELECT image FROM added)
            INTO entries, missing, differs;
            IF missing > 0::numeric THEN
                RAISE integrity_constraint_violation USING MESSAGE = %8$L;
            ELSIF differs THEN
                RAISE integrity_constraint_violation USING MESSAGE = %10$L;
            END IF;
            RETURN entries;
        END $body$,
        (SELECT 'SET CONSTRAINTS ' || string_agg(format('%s.%I', schema, conname), ', ') || ' IMMEDIATE;'
         FROM pg_constraint WHERE conrelid = source AND contype IN ('p', 'u', 'x') AND condeferrable),
        schema, shardid._copy_name(source, schema), shardid._column_list(source, ''::text, false), logged,
        shardid._column_list(source, 'copy.'::text, true),
        coalesce(shardid._same_key(source),
                 format('%1$s.shardid_hash(ROW(%2$s)) = %1$s.shardid_hash(ROW(%3$s))', schema, copied, logged)),
        format('the copy of %s lacks a row that was updated or deleted', source),
        shardid._column_list(source, '(net.content).'::text, true),
        format('the copy of %s computes other generated values than a row was written with', source))
    FROM shardid._column_list(source, '(net.content).'::text, false) logged,
         shardid._column_list(source, 'copy.'::text, false) copied
$$;

-- The functions run as the table's owner. Checks and indexes may need the caller's schemas, so shardid_apply has them.
CREATE FUNCTION shardid._log_creation(source regclass, schema text, path text) RETURNS text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[format($sql$
        CREATE %4$s TABLE %1$s.shardid_log (xact xid8, sign smallint, content %2$s);
        CREATE INDEX shardid_log_xact ON %1$s.shardid_log (xact);
        ALTER TABLE %1$s.shardid_log %7$s;

        CREATE FUNCTION %1$s.shardid_hash(content record) RETURNS integer LANGUAGE plpgsql IMMUTABLE
        SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC
        SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' SET quote_all_identifiers = off
        AS 'BEGIN RETURN hashtext(content::text); END';

        CREATE FUNCTION %1$s.shardid_apply(xid8, xid8) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER
        SET search_path = %5$s, pg_temp SET extra_float_digits = 3 SET enable_seqscan = off SET jit = off AS %6$L;

        CREATE FUNCTION %1$s.shardid_capture() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
        SET search_path = pg_catalog, pg_temp AS $body$
        BEGIN
            SET CONSTRAINTS %1$s.shardid_mirror DEFERRED;
            IF TG_OP <> 'INSERT' THEN
                INSERT INTO %1$s.shardid_log VALUES (pg_current_xact_id(), -1, OLD);
            END IF;
            IF TG_OP <> 'DELETE' THEN
                INSERT INTO %1$s.shardid_log VALUES (pg_current_xact_id(), 1, NEW);
            END IF;
            RETURN NULL;
        END $body$;

        -- The call for a transaction's first entry deletes or moves them all, so that the other calls do nothing.
        CREATE FUNCTION %1$s.shardid_mirror() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
        SET search_path = pg_catalog, pg_temp SET lock_timeout = '40ms' SET enable_seqscan = off SET jit = off AS $body$
        BEGIN
            IF EXISTS (SELECT FROM %1$s.shardid_log WHERE ctid = NEW.ctid) THEN
                BEGIN
                    PERFORM %1$s.shardid_apply(NEW.xact, NEW.xact);
                EXCEPTION WHEN OTHERS THEN
                    UPDATE %1$s.shardid_log SET sign = sign WHERE xact = NEW.xact;
                END;
            END IF;
            RETURN NULL;
        END $body$;

        ALTER FUNCTION %1$s.shardid_hash OWNER TO %3$s;
        ALTER FUNCTION %1$s.shardid_apply OWNER TO %3$s;
        ALTER FUNCTION %1$s.shardid_capture OWNER TO %3$s;
        ALTER FUNCTION %1$s.shardid_mirror OWNER TO %3$s;
        CREATE CONSTRAINT TRIGGER shardid_mirror AFTER INSERT ON %1$s.shardid_log INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION %1$s.shardid_mirror();
        ALTER TABLE %1$s.shardid_log DISABLE TRIGGER shardid_mirror$sql$,
        schema, source, relowner::regrole, CASE relpersistence WHEN 'u' THEN 'UNLOGGED' END,
        (SELECT string_agg(quote_ident(name), ', ')
         FROM unnest(shardid._evaluate('SELECT pg_catalog.current_schemas(false)'::text, path)::name[]) name
         WHERE NOT name ^@ 'pg_temp'),
        shardid._apply_body(source, schema), shardid._copy_settings(source))]
    FROM pg_class WHERE oid = source
$$;

CREATE FUNCTION shardid._is_mirrored(schema text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT tgenabled = 'A' FROM pg_trigger
    WHERE tgrelid = (schema || '.shardid_log')::regclass AND tgname = 'shardid_mirror'
$$;

-- Whether a log has entries of this transaction or a later one. An old log is mostly dead rows, so a look under a
-- lock starts from a snapshot's xmin that was taken before the last look at all of it.
CREATE FUNCTION shardid._has_entries(schema text, since xid8) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    has_entries boolean;
BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM %s.shardid_log WHERE xact >= $1)', schema) INTO has_entries USING since;
    RETURN has_entries;
END $$;

-- Applies the log once. If it was short and `mirror` is true, this stops the writers for a moment, applies the rest,
-- and has them mirror from then on.
CREATE FUNCTION shardid._catch_up(
    source regclass, schema text, mirror boolean, path text, OUT done boolean, OUT obstacle text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    apply CONSTANT text := 'SELECT %s.shardid_apply(%L::xid8, ''9223372036854775807''::xid8)';
    horizon CONSTANT xid8 := pg_snapshot_xmin(pg_current_snapshot());
    entries bigint;
BEGIN
    EXECUTE format(apply, schema, 0) INTO entries;
    done := entries <= 500;
    IF done AND mirror THEN
        PERFORM shardid._hold_definitions(ARRAY[source, (schema || '.shardid_log')::regclass]);
        obstacle := shardid._attempt(
            shardid._table_locks(ARRAY[source], 'SHARE'::text),
            ARRAY[format(apply, schema, horizon),
                  format('ALTER TABLE %s.shardid_log ENABLE ALWAYS TRIGGER shardid_mirror', schema)], path);
        done := obstacle IS NULL;
    END IF;
EXCEPTION WHEN integrity_constraint_violation THEN
    obstacle := format('The log does not apply: %s. If that lasts, cancel the conversion and start again.', SQLERRM);
    -- A writer that mirrors can get between a snapshot and its entries. Nothing else can.
    IF NOT shardid._is_mirrored(schema) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the copy of %s no longer matches it', source), DETAIL = SQLERRM,
            HINT = 'Call shardid.convert_online_cancel, and start again.';
    END IF;
    done := false;
END $$;
