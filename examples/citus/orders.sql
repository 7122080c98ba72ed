-- Switches a table with a bigserial key, which is still local to the coordinator, and distributes it.
SELECT shardid.convert('orders', shardid.current_shard());
ALTER TABLE orders ALTER id SET DEFAULT next_id();
SELECT create_distributed_table('orders', 'id');
