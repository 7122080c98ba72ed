-- Run on the coordinator, once the workers have been added.
CREATE EXTENSION pg_shardid;   -- Citus repeats this on the workers
CREATE TABLE photos (user_id bigint, id bigint DEFAULT next_id(), caption text, PRIMARY KEY (user_id, id));
SELECT create_distributed_table('photos', 'user_id');
