--- BEFORE INSERT row trigger (id_column, source_column, shard_count [, layout]): fills a null ID for shard
--- source_column % shard_count
CREATE FUNCTION @extschema@.next_id_trigger() RETURNS trigger
@native LANGUAGE c AS 'MODULE_PATHNAME', 'next_id_trigger_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid._fill_id(NEW, TG_RELID, TG_ARGV, (TG_WHEN, TG_OP, TG_LEVEL) = ('BEFORE', 'INSERT', 'ROW'), false);
END $$;

--- BEFORE INSERT row trigger (id_column, parent_column, default_shard [, layout]): fills a null ID for the shard of the
--- ID in parent_column, or for default_shard where that is null or an old key
CREATE FUNCTION @extschema@.next_id_parent_trigger() RETURNS trigger
@native LANGUAGE c AS 'MODULE_PATHNAME', 'next_id_parent_trigger_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid._fill_id(NEW, TG_RELID, TG_ARGV, (TG_WHEN, TG_OP, TG_LEVEL) = ('BEFORE', 'INSERT', 'ROW'), true);
END $$;
