-- The application's stand-in, with a record of what it was told.
CREATE TABLE writing AS SELECT true AS wanted;
CREATE TABLE acknowledged (turn bigserial, shard integer, id bigint, user_id bigint, caption text);
CREATE TABLE refusals (shard integer, reason text);

CREATE PROCEDURE write_photos(shard integer) LANGUAGE plpgsql AS $$
DECLARE
    user_id bigint;
    caption text;
BEGIN
    WHILE (SELECT wanted FROM writing) LOOP
        user_id := shard + 4 * floor(random() * 200);
        caption := gen_random_uuid();
        BEGIN
            INSERT INTO acknowledged VALUES (DEFAULT, shard, add_photo(user_id, caption), user_id, caption);
        EXCEPTION WHEN object_not_in_prerequisite_state THEN
            -- The shard is between owners, and nothing was stored: try again.
            INSERT INTO refusals VALUES (shard, SQLERRM);
        END;
        COMMIT;
        PERFORM pg_sleep(0.005);
    END LOOP;
END $$;

-- Returns when each of these shards has stored that many more rows and, if asked, a write was refused.
CREATE PROCEDURE await_writes(more integer, shards integer[] DEFAULT '{0,1,2,3}', refused boolean DEFAULT false)
LANGUAGE plpgsql AS $$
DECLARE
    since bigint := (SELECT coalesce(max(turn), 0) FROM acknowledged);
BEGIN
    WHILE EXISTS (
        SELECT FROM unnest(shards) wanted
        WHERE (SELECT count(*) FROM acknowledged WHERE shard = wanted AND turn > since) < more
    ) OR refused AND NOT EXISTS (SELECT FROM refusals) LOOP
        PERFORM pg_sleep(0.02);
    END LOOP;
END $$;
