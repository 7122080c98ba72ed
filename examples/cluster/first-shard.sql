-- The first tables stay where they are, and hold both the old keys and shard 0. The router has a partition for each of
-- the two, so views keep it from seeing a row twice.
CALL create_triggers('public', 0);

CREATE SCHEMA old_keys
    CREATE VIEW users  AS SELECT * FROM public.users  WHERE id < 1::bigint << 40
    CREATE VIEW photos AS SELECT * FROM public.photos WHERE id < 1::bigint << 40;
CREATE SCHEMA shard_0
    CREATE VIEW users  AS SELECT * FROM public.users  WHERE id >= 1::bigint << 40
    CREATE VIEW photos AS SELECT * FROM public.photos WHERE id >= 1::bigint << 40;
