-- The application's stand-in, with a record of what it was told. One runs on a, and others on the router.
CREATE SCHEMA demo;
CREATE TABLE demo.writing AS SELECT true AS wanted;
CREATE TABLE demo.acknowledged (turn bigserial, shard integer, photo bigint, owner bigint, caption text);
CREATE TABLE demo.refusals (shard integer, reason text);

-- Each round adds a user of that shard with a photo, and gives a photo to one of the oldest users.
CREATE PROCEDURE demo.write(shard integer) LANGUAGE plpgsql AS $$
DECLARE
    owner bigint;
    caption text;
BEGIN
    WHILE (SELECT wanted FROM demo.writing) LOOP
        BEGIN
            FOREACH owner IN ARRAY ARRAY[add_user(shard, 'newcomer'), 1 + floor(random() * 1500)::bigint] LOOP
                caption := gen_random_uuid();
                INSERT INTO demo.acknowledged VALUES (DEFAULT, shard, add_photo(owner, caption), owner, caption);
            END LOOP;
        EXCEPTION WHEN object_not_in_prerequisite_state THEN
            -- The shard is between owners, and nothing was stored: try again.
            INSERT INTO demo.refusals VALUES (shard, SQLERRM);
        END;
        COMMIT;
        PERFORM pg_sleep(0.02);
    END LOOP;
END $$;

-- Returns when the writers of these shards have each stored that many more photos and, if asked, one was refused.
CREATE PROCEDURE demo.await_writes(more integer, shards integer[], refused boolean DEFAULT false)
LANGUAGE plpgsql AS $$
DECLARE
    since bigint := (SELECT coalesce(max(turn), 0) FROM demo.acknowledged);
BEGIN
    WHILE EXISTS (
        SELECT FROM unnest(shards) wanted
        WHERE (SELECT count(*) FROM demo.acknowledged WHERE shard = wanted AND turn > since) < more
    ) OR refused AND NOT EXISTS (SELECT FROM demo.refusals) LOOP
        PERFORM pg_sleep(0.02);
    END LOOP;
END $$;
