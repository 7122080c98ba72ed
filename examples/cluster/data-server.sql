-- A data server keeps each of its shards in a schema, and issues their IDs.
CREATE EXTENSION pg_shardid;

CREATE PROCEDURE create_shard(shard integer) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($ddl$
        CREATE SCHEMA %1$I;
        CREATE TABLE %1$I.photos (
            id      bigint PRIMARY KEY CHECK (id_shard(id) = %2$s),
            user_id bigint NOT NULL,
            caption text
        );
        -- Not a default: postgres_fdw sends NULL for a column that the INSERT leaves out.
        CREATE TRIGGER assign_id BEFORE INSERT ON %1$I.photos
            FOR EACH ROW EXECUTE FUNCTION next_id_trigger('id', 'user_id', 4);
    $ddl$, 'shard_' || shard, shard);
END $$;
