CREATE SEQUENCE plain;
CREATE SEQUENCE cached CACHE 1000;
CREATE SEQUENCE recipe_numbers;

-- Instagram's layout the way it is usually made in PL/pgSQL: the clock, the shard, and a sequence modulo 1024.
CREATE FUNCTION recipe(shard integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    elapsed_ms bigint := floor(extract(epoch FROM clock_timestamp()) * 1000) - 1314220021721;
BEGIN
    RETURN (elapsed_ms << 23) | (shard << 10) | (nextval('recipe_numbers') % 1024);
END
$$;
