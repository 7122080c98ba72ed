-- The router holds no rows and makes no IDs. An old key has no shard, so a range sets those apart first. The other
-- range has a foreign partition for each shard.
CREATE EXTENSION pg_shardid;
CREATE TABLE users  (id bigint, name text)                    PARTITION BY RANGE (id);
CREATE TABLE photos (id bigint, user_id bigint, caption text) PARTITION BY RANGE (id);

SELECT format($ddl$
    CREATE FOREIGN TABLE %2$I PARTITION OF %1$I FOR VALUES FROM (MINVALUE) TO (1::bigint << 40)
        SERVER a OPTIONS (schema_name 'old_keys', table_name %1$L);
    CREATE TABLE %3$I PARTITION OF %1$I FOR VALUES FROM (1::bigint << 40) TO (MAXVALUE)
        PARTITION BY HASH (id id_shard_ops);
$ddl$, name, name || '_old', name || '_sharded')
FROM unnest('{users,photos}'::text[]) name \gexec

-- This and the two functions below lock `users` before any partition, so they cannot deadlock.
CREATE PROCEDURE route(shard integer, server name) LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    name text;
BEGIN
    LOCK ONLY users;
    FOREACH name IN ARRAY '{users,photos}'::text[] LOOP
        EXECUTE format($ddl$
            DROP FOREIGN TABLE IF EXISTS %1$I;
            CREATE FOREIGN TABLE %1$I PARTITION OF %2$I FOR VALUES WITH (MODULUS 4, REMAINDER %3$s)
                SERVER %4$I OPTIONS (schema_name %5$L, table_name %6$L);
        $ddl$, name || '_' || shard, name || '_sharded', shard, server, 'shard_' || shard, name);
    END LOOP;
END $$;

-- A new row has no ID to be routed by, so it goes straight to a partition. A user's shard is the application's choice.
CREATE FUNCTION add_user(shard integer, name text, OUT id bigint) LANGUAGE plpgsql AS $$
BEGIN
    LOCK ONLY users IN ACCESS SHARE MODE;
    EXECUTE format('INSERT INTO %I (name) VALUES ($1) RETURNING id', 'users_' || shard) INTO id USING name;
END $$;

CREATE FUNCTION add_photo(user_id bigint, caption text, OUT id bigint) LANGUAGE plpgsql AS $$
DECLARE
    shard integer := CASE WHEN user_id < 1::bigint << 40 THEN 0 ELSE id_shard(user_id) END;
BEGIN
    LOCK ONLY users IN ACCESS SHARE MODE;
    EXECUTE format('INSERT INTO %I (user_id, caption) VALUES ($1, $2) RETURNING id', 'photos_' || shard)
        INTO id USING user_id, caption;
END $$;

CREATE VIEW placement AS
SELECT ftrelid::regclass AS partition, srvname AS server
FROM pg_foreign_table JOIN pg_foreign_server server ON server.oid = ftserver;
