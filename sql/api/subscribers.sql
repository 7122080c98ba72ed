--- Drops the rows that a subscription brings. A publication FOR ALL TABLES would otherwise fence the subscriber too.
CREATE FUNCTION shardid._skip_replicated() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A bulk load may set session_replication_role too, and its fences must hold.
    IF pg_backend_pid() IN (SELECT pid FROM pg_stat_subscription) THEN
        RETURN NULL;
    END IF;
    RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
END $$;

--since 0.3.0
CREATE TRIGGER skip_replicated BEFORE INSERT OR UPDATE OR DELETE ON shardid.fences
    FOR EACH ROW EXECUTE FUNCTION shardid._skip_replicated();
--since 0.3.0
ALTER TABLE shardid.fences ENABLE REPLICA TRIGGER skip_replicated;
COMMENT ON TRIGGER skip_replicated ON shardid.fences IS 'Keeps the fences of a publisher out';
