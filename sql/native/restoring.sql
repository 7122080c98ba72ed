SELECT pg_extension_config_dump('shardid.fences', '');

-- Makes DROP SCHEMA shardid take a sequence with it.
CREATE FUNCTION shardid._attach(sequence regclass) RETURNS void
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'attach_wrapper';

-- A dump has a counter as a plain CREATE SEQUENCE. This adds what src/pg/create_sequence.rs does beyond that.
--- Makes restored counters like those that a first use creates, and returns how many there were
CREATE FUNCTION shardid.attach_sequences() RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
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
        -- A restore may leave privileges out.
        IF NOT has_sequence_privilege('public', counter.sequence::oid, 'SELECT') THEN
            EXECUTE format('GRANT SELECT ON SEQUENCE %s TO PUBLIC', counter.sequence);
        END IF;
    END LOOP;
    RETURN attached;
END
$$;

-- Whether the caller owns the extension or schema shardid.
CREATE FUNCTION shardid._is_owner() RETURNS boolean LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(nspowner, 'USAGE') OR pg_has_role(extowner, 'USAGE')
    FROM pg_namespace, pg_extension WHERE nspname = 'shardid' AND extname = 'pg_shardid'
$$;

-- Attaches the counters that a restore has created. A restore fills fences after it has created the sequences, even if
-- with no rows.
CREATE FUNCTION shardid._attach_restored() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF shardid._is_owner() AND NOT EXISTS (SELECT FROM shardid.fences) THEN
        PERFORM shardid.attach_sequences();
    END IF;
    RETURN NULL;
END
$$;

--since 0.2.0
CREATE TRIGGER attach_restored BEFORE INSERT ON shardid.fences
    FOR EACH STATEMENT EXECUTE FUNCTION shardid._attach_restored();
--since 0.2.0
ALTER TABLE shardid.fences ENABLE ALWAYS TRIGGER attach_restored;
COMMENT ON TRIGGER attach_restored ON shardid.fences IS 'Attaches the counters that a restore has created';

-- See src/pg/restore.rs.
CREATE FUNCTION shardid._before_command() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'before_command_wrapper';

--since 0.3.0
CREATE EVENT TRIGGER pg_shardid_restore ON ddl_command_start
    WHEN TAG IN ('CREATE SCHEMA', 'CREATE SEQUENCE', 'DROP EXTENSION') EXECUTE FUNCTION shardid._before_command();
--since 0.3.0
ALTER EVENT TRIGGER pg_shardid_restore ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER pg_shardid_restore IS 'Lets a dump be restored where schema shardid and its counters exist';

-- It runs as whoever gives those commands, so REASSIGN OWNED must not pass it on.
--since 0.3.0
DO $$
BEGIN
    EXECUTE format('ALTER EVENT TRIGGER pg_shardid_restore OWNER TO %1$I; '
                   'ALTER FUNCTION shardid._before_command() OWNER TO %1$I', pg_get_userbyid(10));
END $$;

-- Lets only the owners write to shardid.fences. The owners must write to fences, to restore it and to hand shards over.
-- A grant would not follow a change of owner, and a table of their own could run their triggers as whoever calls
-- release. So privileges.sql grants the columns to PUBLIC, and a constraint decides who may write. Unlike a trigger, it
-- holds while a bulk load has triggers disabled.
CREATE FUNCTION shardid._check_fences_writer() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF shardid._is_owner() OR has_table_privilege('shardid.fences', 'INSERT, UPDATE') THEN
        RETURN true;
    END IF;
    RAISE insufficient_privilege USING
        MESSAGE = 'permission denied for table fences',
        DETAIL = 'Only the owner of extension pg_shardid may hand a shard over.';
END
$$;

--since 0.2.0
ALTER TABLE shardid.fences ADD CONSTRAINT fences_writer_check CHECK (shardid._check_fences_writer());
COMMENT ON CONSTRAINT fences_writer_check ON shardid.fences IS 'Lets only the owners write';

-- Removes the copy of an object's privileges that a GRANT in a script has made. See install/privileges.sql.
CREATE FUNCTION shardid._forget_initial_privileges(catalog oid, object oid) RETURNS void
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'forget_initial_privileges_wrapper';
