-- The router holds no photos and issues no IDs. It has a foreign partition for each shard.
CREATE EXTENSION pg_shardid;
CREATE TABLE photos (id bigint, user_id bigint, caption text) PARTITION BY HASH (id id_shard_ops);

CREATE PROCEDURE route(shard integer, server name) LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
    EXECUTE format($ddl$
        DROP FOREIGN TABLE IF EXISTS %1$I;
        CREATE FOREIGN TABLE %1$I PARTITION OF photos FOR VALUES WITH (MODULUS 4, REMAINDER %2$s)
            SERVER %3$I OPTIONS (schema_name %4$L, table_name 'photos');
    $ddl$, 'photos_' || shard, shard, server, 'shard_' || shard);
END $$;

-- A new row has no ID to be routed by, so it goes straight to its user's partition.
CREATE FUNCTION add_photo(user_id bigint, caption text, OUT id bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO %I (user_id, caption) VALUES ($1, $2) RETURNING id', 'photos_' || user_id % 4)
        INTO id USING user_id, caption;
END $$;

CREATE VIEW placement AS
SELECT partition.relname AS partition, server.srvname AS server
FROM pg_foreign_table
JOIN pg_class partition ON partition.oid = ftrelid
JOIN pg_foreign_server server ON server.oid = ftserver;
