CREATE FUNCTION @extschema@.next_id_trigger() RETURNS pg_catalog.trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    usage CONSTANT text := 'Write BEFORE INSERT ... FOR EACH ROW EXECUTE FUNCTION next_id_trigger(id_column, source_column, shard_count [, layout]).';
    layout @extschema@.id_layout;
    layout_shards bigint;
    shard_count numeric;
    has_id boolean;
    source bigint;
BEGIN
    IF TG_WHEN <> 'BEFORE' OR TG_LEVEL <> 'ROW' OR TG_OP <> 'INSERT' THEN
        RAISE trigger_protocol_violated USING HINT = usage,
            MESSAGE = format('trigger "%s" fires %s %s FOR EACH %s', TG_NAME, TG_WHEN, TG_OP, TG_LEVEL);
    END IF;
    IF TG_NARGS NOT IN (3, 4) THEN
        RAISE invalid_parameter_value USING HINT = usage,
            MESSAGE = format('trigger "%s" needs 3 or 4 arguments and has %s', TG_NAME, TG_NARGS);
    END IF;

    layout := coalesce(TG_ARGV[3], 'instagram');
    layout_shards := (shardid.describe(layout)).shards;
    shard_count := substring(TG_ARGV[2] FROM '^\s*([0-9]+)\s*$');
    -- Checked for every row, since otherwise too high a count would fail only for some users.
    IF (shard_count BETWEEN 1 AND layout_shards) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING HINT = usage,
            MESSAGE = format('shard count "%s" of trigger "%s" is out of range', TG_ARGV[2], TG_NAME),
            DETAIL = format('This layout allows a whole number from 1 to %s.', layout_shards);
    END IF;

    EXECUTE format('SELECT ($1).%I IS NOT NULL, ($1).%I::bigint', TG_ARGV[0], TG_ARGV[1]) INTO has_id, source USING NEW;
    -- A row that is being restored or moved keeps its ID.
    IF has_id THEN
        RETURN NEW;
    END IF;
    IF source IS NULL THEN
        RAISE null_value_not_allowed USING SCHEMA = TG_TABLE_SCHEMA, TABLE = TG_TABLE_NAME, COLUMN = TG_ARGV[1],
            MESSAGE = format('column "%s" of table "%s" is null', TG_ARGV[1], TG_TABLE_NAME),
            DETAIL = format('The shard of "%s" is taken from it.', TG_ARGV[0]);
    END IF;
    -- Unlike a bare %, this gives a shard for a negative number too, such as a hash.
    RETURN jsonb_populate_record(NEW, jsonb_build_object(
        TG_ARGV[0], @extschema@.next_id(((source % shard_count + shard_count) % shard_count)::bigint, layout)));
END $$;

COMMENT ON FUNCTION @extschema@.next_id_trigger() IS
    'BEFORE INSERT row trigger (id_column, source_column, shard_count [, layout]): fills a null ID for shard source_column % shard_count';
