CREATE FUNCTION @extschema@.next_id_trigger() RETURNS pg_catalog.trigger
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'next_id_trigger_wrapper';
