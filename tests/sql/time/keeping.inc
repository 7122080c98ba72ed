# It is Monday, 2028-01-31, at noon.
statement ok
\clock 2028-01-31 12:00:00

# `keep` runs keep_partitions, and returns the number of its statements. It checks that they are those of the plan,
# and that a second run has none.
statement ok
SELECT shardid.allow_layout('41/13/10@2024-01-01');
SET TimeZone = 'Asia/Kolkata';
CREATE FUNCTION keep(tbl regclass, unit text, ahead int, keep interval DEFAULT NULL) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    planned CONSTANT text[] := ARRAY(SELECT shardid.keep_partitions_plan(tbl, unit, ahead, keep));
    done CONSTANT text[] := ARRAY(SELECT shardid.keep_partitions(tbl, unit, ahead, keep));
    again CONSTANT text[] := ARRAY(SELECT shardid.keep_partitions(tbl, unit, ahead, keep));
BEGIN
    ASSERT done = planned, format('it planned %s and did %s', planned, done);
    ASSERT again = '{}', format('a second run did %s', again);
    RETURN cardinality(done);
END
$$;
CREATE FUNCTION partitions(tbl regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(inhrelid::regclass::text, ' ' ORDER BY inhrelid::regclass::text COLLATE "C")
    FROM pg_inherits WHERE inhparent = tbl
$$;
CREATE PROCEDURE add(tbl regclass, name text, since timestamp, until timestamp) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (%s) TO (%s)', name, tbl,
                   id_floor(since AT TIME ZONE 'UTC', shardid.layout_of(tbl)),
                   id_floor(until AT TIME ZONE 'UTC', shardid.layout_of(tbl)));
END
$$

statement ok
\notices
