-- Private functions that are gone, or have another signature or result.
DROP FUNCTION IF EXISTS shardid._read_default(pg_node_tree);
DROP FUNCTION IF EXISTS shardid._begin_late_ids(regclass, name);
