-- No shard may be in the lists of two servers. b started with 2-3.
\connect "service=a user=postgres"
LOAD 'pg_shardid';
ALTER SYSTEM SET shardid.shards = '0-1';
SELECT pg_reload_conf();

\connect service=b
CALL create_shard(2);
CALL create_shard(3);

\connect service=router
CALL route(2, 'b');
CALL route(3, 'b');
SELECT * FROM placement ORDER BY partition::text;
