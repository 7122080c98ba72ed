CREATE FUNCTION @extschema@.next_id_trigger() RETURNS pg_catalog.trigger
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'next_id_trigger_wrapper';
COMMENT ON FUNCTION @extschema@.next_id_trigger() IS
    'BEFORE INSERT row trigger (id_column, source_column, shard_count [, layout]): fills a null ID for shard source_column % shard_count';
