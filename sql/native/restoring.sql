SELECT pg_catalog.pg_extension_config_dump('shardid.fences', '');
GRANT SELECT ON shardid.fences TO PUBLIC;

CREATE FUNCTION shardid._attach(sequence pg_catalog.regclass) RETURNS pg_catalog.void
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'attach_wrapper';
COMMENT ON FUNCTION shardid._attach(pg_catalog.regclass) IS 'Makes DROP SCHEMA shardid take a sequence with it';

-- A dump has a counter as a plain CREATE SEQUENCE. This adds what src/pg/create_sequence.rs does beyond that.
CREATE FUNCTION shardid.attach_sequences() RETURNS integer
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    counter record;
    writer text;
    attached integer := 0;
BEGIN
    FOR counter IN
        SELECT oid::regclass AS sequence, relowner, relacl
        FROM pg_class
        WHERE relnamespace = 'shardid'::regnamespace::oid AND relkind = 'S'
          AND relname ~ '^(shard_[0-9]+|otid_counter|all_shards_copy)$'
          AND NOT EXISTS (
              SELECT FROM pg_depend
              WHERE (classid, objid, refobjid, deptype) = (pg_class.tableoid, pg_class.oid, relnamespace, 'a'))
    LOOP
        PERFORM shardid._attach(counter.sequence);
        attached := attached + 1;
        CONTINUE WHEN NOT pg_has_role(counter.relowner, 'USAGE');

        -- Default privileges are meant for the application's sequences.
        FOR writer IN
            SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM (SELECT grantee, privilege_type FROM aclexplode(counter.relacl)
                  INTERSECT
                  SELECT grantee, privilege_type FROM pg_default_acl, aclexplode(defaclacl)
                  WHERE defaclobjtype = 'S' AND defaclnamespace IN (0, 'shardid'::regnamespace::oid)) AS by_default
            WHERE grantee <> counter.relowner AND privilege_type <> 'SELECT'
        LOOP
            EXECUTE format('REVOKE USAGE, UPDATE ON SEQUENCE %s FROM %s CASCADE', counter.sequence, writer);
        END LOOP;
        -- A restore may leave privileges out, and dumps of 0.1.0 lack this one for all_shards_copy.
        IF NOT has_sequence_privilege('public', counter.sequence::oid, 'SELECT') THEN
            EXECUTE format('GRANT SELECT ON SEQUENCE %s TO PUBLIC', counter.sequence);
        END IF;
    END LOOP;
    RETURN attached;
END
$$;
COMMENT ON FUNCTION shardid.attach_sequences() IS
    'Makes restored counters like those that a first use creates, and returns how many there were';

CREATE FUNCTION shardid._is_owner() RETURNS boolean
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT pg_has_role(nspowner, 'USAGE') OR pg_has_role(extowner, 'USAGE')
    FROM pg_namespace, pg_extension WHERE nspname = 'shardid' AND extname = 'pg_shardid'
$$;
COMMENT ON FUNCTION shardid._is_owner() IS 'Whether the caller owns the extension or schema shardid';

-- A restore fills fences after it has created the sequences, even if with no rows.
CREATE FUNCTION shardid._attach_restored() RETURNS pg_catalog.trigger
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF shardid._is_owner() AND NOT EXISTS (SELECT FROM shardid.fences) THEN
        PERFORM shardid.attach_sequences();
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION shardid._attach_restored() IS 'Attaches the counters that a restore has created';

CREATE TRIGGER attach_restored BEFORE INSERT ON shardid.fences
    FOR EACH STATEMENT EXECUTE FUNCTION shardid._attach_restored();
ALTER TABLE shardid.fences ENABLE ALWAYS TRIGGER attach_restored;
COMMENT ON TRIGGER attach_restored ON shardid.fences IS 'Attaches the counters that a restore has created';

-- The owners must write to fences, to restore it and to hand shards over. A grant would not follow
-- a change of owner, and a table of their own could run their triggers as whoever calls release.
-- So privileges.sql grants the columns to PUBLIC, and a constraint decides who may write. Unlike a
-- trigger, it holds while a bulk load has triggers disabled.
CREATE FUNCTION shardid._check_fences_writer() RETURNS boolean
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF shardid._is_owner() OR has_table_privilege('shardid.fences', 'INSERT, UPDATE') THEN
        RETURN true;
    END IF;
    RAISE insufficient_privilege USING
        MESSAGE = 'permission denied for table fences',
        DETAIL = 'Only the owner of extension pg_shardid may hand a shard over.';
END
$$;
COMMENT ON FUNCTION shardid._check_fences_writer() IS 'Lets only the owners write to shardid.fences';

ALTER TABLE shardid.fences ADD CONSTRAINT fences_writer_check CHECK (shardid._check_fences_writer());
COMMENT ON CONSTRAINT fences_writer_check ON shardid.fences IS 'Lets only the owners write';
