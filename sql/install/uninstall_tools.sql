--- Removes the conversions and the partition upkeep, and leaves what the core file installs
CREATE FUNCTION shardid.uninstall_tools() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tools CONSTANT text[] := string_to_array(@tools@, ';');
BEGIN
    PERFORM shardid._drop_members(tools);
    PERFORM shardid._record_members(ARRAY(SELECT unnest(shardid._members()) EXCEPT SELECT unnest(tools)));
END $$;
