-- Generators now refuse a layout that the database has not chosen, so this allows each that its definitions name.
DO $$
DECLARE
    used CONSTANT text[] := ARRAY(
        SELECT DISTINCT layout FROM shardid._generators() WHERE layout IS NOT NULL ORDER BY 1);
    untold CONSTANT text := (SELECT string_agg(name,
        ', ' ORDER BY name) FROM shardid._generators() WHERE layout IS NULL);
    others CONSTANT text[] := array_remove(used, 'instagram');
    is_sole boolean;
BEGIN
    IF untold IS NOT NULL THEN
        RAISE WARNING 'cannot tell the layout of %', untold USING
            HINT = 'Unless it is instagram, run SELECT shardid.allow_layout(...) for it now.';
    END IF;
    IF others = '{}' THEN
        RETURN;
    END IF;

    -- The only layout becomes the database's, unless a stored result or a key that the application fills may be in
    -- instagram.
    is_sole := cardinality(used) = 1 AND untold IS NULL
        AND EXISTS (SELECT FROM shardid._generators() WHERE kind IN ('default', 'trigger'))
        AND NOT EXISTS (SELECT FROM shardid._results_of_layout())
        AND NOT EXISTS (
            SELECT FROM pg_constraint k JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
            WHERE contype = 'p' AND atttypid = 'bigint'::regtype::oid AND NOT atthasdef AND attidentity = ''
              AND conrelid >= 16384 AND pg_relation_size(conrelid) > 0
              AND NOT EXISTS (SELECT FROM pg_constraint WHERE (conrelid, contype) = (k.conrelid, 'f')
                  AND attnum = ANY (conkey))
              AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = conrelid
                              AND tgfoid = '@extschema@.next_id_trigger()'::regprocedure::oid));
    PERFORM shardid._store_layouts(CASE WHEN is_sole THEN used ELSE 'instagram'::text || others END);
    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_shardid') THEN
        ALTER EXTENSION pg_shardid DROP FUNCTION @extschema@.shardid_layouts();
        -- Citus updates each node, but would not create on a new worker what an extension's script has made.
        IF has_table_privilege(to_regclass('pg_catalog.pg_dist_object'), 'INSERT') THEN
            INSERT INTO pg_dist_object (classid, objid, objsubid)
            VALUES ('pg_proc'::regclass, '@extschema@.shardid_layouts()'::regprocedure, 0) ON CONFLICT DO NOTHING;
        END IF;
    END IF;

    IF is_sole THEN
        RAISE WARNING 'the layout of this database is now %', used[1] USING
            DETAIL = 'Its defaults and triggers name no other. A call that names no layout now reads IDs in it.';
    ELSE
        RAISE WARNING 'calls on a column of layout % must still name it', array_to_string(others, ' or ') USING
            DETAIL = 'The database''s layout stays instagram, and the generators may use those too.',
            HINT = 'If all its IDs have one layout, run SELECT shardid.use_layout(...).';
    END IF;
END $$;
