-- 1. Fence the shard on a. This waits for the inserts under way, so afterwards a's rows are complete.
\connect service=a
CALL shardid.release(1, NULL) \gset
\echo :token

-- Meanwhile, shard 1 is refused and the others are written.
\connect service=router
CALL demo.await_writes(10, '{0,2,3}', refused => true);
SELECT DISTINCT shard, reason FROM demo.refusals;

-- 2. Copy the rows.
\connect service=a
\copy shard_1.users TO 'users.rows'
\copy shard_1.photos TO 'photos.rows'
\connect service=b
CALL create_shard(1);
\copy shard_1.users FROM 'users.rows'
\copy shard_1.photos FROM 'photos.rows'

-- 3. Adopt the shard on b, and only then let b issue for it.
SELECT shardid.adopt(:'token');
\connect "service=b user=postgres"
LOAD 'pg_shardid';
ALTER SYSTEM SET shardid.shards = '1-3';
SELECT pg_reload_conf();

-- 4. Send the shard's traffic to b.
\connect service=router
CALL route(1, 'b');

-- 5. Clear it from a.
\connect "service=a user=postgres"
DROP TABLE shard_1.photos, shard_1.users;
DROP SCHEMA shard_1;
LOAD 'pg_shardid';
ALTER SYSTEM SET shardid.shards = '0';
SELECT pg_reload_conf();
SELECT shard_id, state FROM shardid.status WHERE shard_id = 1;
