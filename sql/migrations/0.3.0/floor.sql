-- Dumps now hold only the floor's copy, which may be new or behind. Leaving the extension ends a config_dump.
SELECT setval('shardid.all_shards_copy', floor.last_value)
FROM shardid.all_shards AS floor, shardid.all_shards_copy AS copy WHERE floor.last_value > copy.last_value;
ALTER EXTENSION pg_shardid DROP SEQUENCE shardid.all_shards;
ALTER EXTENSION pg_shardid ADD SEQUENCE shardid.all_shards;
