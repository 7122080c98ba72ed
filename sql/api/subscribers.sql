--- Leaves the table as it is, whatever a subscription brings. A publication FOR ALL TABLES would otherwise fence the
--- subscriber too, or lift its fences.
CREATE FUNCTION shardid._skip_replicated() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- From 16 on, a subscription undoes the settings that a trigger has made.
    keeper refcursor := 'pg_shardid.kept_' || TG_TABLE_NAME;
    kept text;
BEGIN
    -- A bulk load may set session_replication_role too, and its fences must hold. So must those that are put back.
    IF pg_trigger_depth() > 1 OR NOT EXISTS (SELECT FROM pg_stat_subscription WHERE pid = pg_backend_pid()) THEN
        RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
    END IF;
    -- No trigger can skip a TRUNCATE, and an error would stop the subscription.
    IF TG_OP = 'TRUNCATE' AND TG_WHEN = 'BEFORE' THEN
        EXECUTE format('SELECT ARRAY(SELECT whole FROM %s AS whole)::text', TG_RELID::regclass) INTO kept;
        OPEN keeper FOR SELECT kept;
    ELSIF TG_OP = 'TRUNCATE' THEN
        FETCH keeper INTO kept;
        CLOSE keeper;
        EXECUTE format('INSERT INTO %1$s SELECT * FROM unnest($1::%1$s[])', TG_RELID::regclass) USING kept;
    END IF;
    RETURN NULL;
END $$;

--since 0.3.0
CREATE TRIGGER skip_replicated BEFORE INSERT OR UPDATE OR DELETE ON shardid.fences
    FOR EACH ROW EXECUTE FUNCTION shardid._skip_replicated();
--since 0.3.0
CREATE TRIGGER keep_rows BEFORE TRUNCATE ON shardid.fences EXECUTE FUNCTION shardid._skip_replicated();
--since 0.3.0
CREATE TRIGGER put_back AFTER TRUNCATE ON shardid.fences EXECUTE FUNCTION shardid._skip_replicated();
--since 0.3.0
ALTER TABLE shardid.fences
    ENABLE REPLICA TRIGGER skip_replicated, ENABLE REPLICA TRIGGER keep_rows, ENABLE REPLICA TRIGGER put_back;
COMMENT ON TRIGGER skip_replicated ON shardid.fences IS 'Keeps the fences of a publisher out';
COMMENT ON TRIGGER keep_rows ON shardid.fences IS 'Notes the fences before a publisher truncates them';
COMMENT ON TRIGGER put_back ON shardid.fences IS 'Restores the fences that a publisher has truncated';
