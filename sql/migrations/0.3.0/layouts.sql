-- Generators now refuse a layout that the database has not chosen, so this allows each that its definitions name. If
-- they name only one, that becomes the database's.
DO $$
DECLARE
    typed text;
    used text[] := '{}';
    is_sole boolean;
BEGIN
    FOR typed IN
        WITH generating AS (
            SELECT source FROM shardid._expressions()
            WHERE source ~* 'next_id' OR kind = 'routine' AND object IN (
                SELECT oid FROM pg_proc WHERE prorettype = '@extschema@.id_layout'::regtype::oid))
        SELECT literal[1] FROM generating, regexp_matches(source, '''([^'']{4,80})(?='')', 'g') AS literal
        UNION
        SELECT 'instagram' FROM generating, shardid._calls(source)
        WHERE (name, arguments) IN (('next_id', 0), ('next_id', 1), ('next_id_trigger', 3))
    LOOP
        BEGIN
            used := used || (SELECT layout::text FROM shardid.describe(typed::@extschema@.id_layout));
        EXCEPTION WHEN invalid_text_representation THEN
            -- Most literals are no layout.
        END;
    END LOOP;
    used := ARRAY(SELECT DISTINCT unnest(used) ORDER BY 1);
    IF used <@ '{instagram}' THEN
        RETURN;
    END IF;

    is_sole := cardinality(used) = 1 AND NOT EXISTS (SELECT FROM shardid._results_of_layout());
    PERFORM shardid._store_layouts(CASE WHEN is_sole THEN used
                                        ELSE 'instagram'::text || array_remove(used, 'instagram') END);
    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_shardid') THEN
        ALTER EXTENSION pg_shardid DROP FUNCTION @extschema@.shardid_layouts();
    END IF;
    IF is_sole THEN
        RAISE WARNING 'the layout of this database is now %', used[1] USING
            DETAIL = 'Its columns have no other. A call that names no layout now reads IDs in it.';
    END IF;
END $$;
