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

-- The same as it is usually written, with a query for each input.
CREATE FUNCTION usual_recipe(shard integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    number bigint;
    unix_ms bigint;
BEGIN
    SELECT nextval('recipe_numbers') % 1024 INTO number;
    SELECT floor(extract(epoch FROM clock_timestamp()) * 1000) INTO unix_ms;
    RETURN ((unix_ms - 1314220021721) << 23) | (shard << 10) | number;
END
$$;
