-- A data server keeps each of its shards in a schema, and makes their IDs.
CREATE FUNCTION assign_id() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.id := coalesce(NEW.id, public.next_id(TG_ARGV[0]::bigint));
    RETURN NEW;
END $$;

-- Not defaults: postgres_fdw sends NULL for a column that the INSERT leaves out.
CREATE PROCEDURE create_triggers(schema name, shard integer) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($ddl$
        CREATE TRIGGER assign_id BEFORE INSERT ON %1$I.users
            FOR EACH ROW EXECUTE FUNCTION assign_id(%2$s);
        CREATE TRIGGER assign_id BEFORE INSERT ON %1$I.photos
            FOR EACH ROW EXECUTE FUNCTION next_id_parent_trigger('id', 'user_id', 0);
    $ddl$, schema, shard);
END $$;

CREATE PROCEDURE create_shard(shard integer) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($ddl$
        CREATE SCHEMA %1$I;
        CREATE TABLE %1$I.users  (id bigint PRIMARY KEY, name text);
        CREATE TABLE %1$I.photos (id bigint PRIMARY KEY, user_id bigint NOT NULL REFERENCES %1$I.users, caption text);
    $ddl$, 'shard_' || shard);
    CALL create_triggers('shard_' || shard, shard);
END $$;
