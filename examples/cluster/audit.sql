-- Looks up, by its ID alone, each photo that a writer was told of or that was there at the start, and its user.
\connect service=a
\copy demo.acknowledged TO 'direct.rows'
\connect service=router
\copy demo.acknowledged FROM 'direct.rows'

CREATE TEMPORARY TABLE found AS
SELECT told.*, photo.tableoid AS photo_partition, parent.tableoid AS user_partition
FROM demo.acknowledged told
LEFT JOIN LATERAL (SELECT tableoid, * FROM photos WHERE id = told.photo OFFSET 0) photo
    ON (photo.user_id, photo.caption) = (told.owner, told.caption)
LEFT JOIN LATERAL (SELECT tableoid FROM users WHERE id = told.owner OFFSET 0) parent ON true;

SELECT photos.partition AS photos, users.partition AS their_users, photos.server, count(*) AS rows
FROM found
JOIN placement photos ON photos.partition = photo_partition
JOIN placement users ON users.partition = user_partition
GROUP BY 1, 2, 3 ORDER BY photos.partition::text, users.partition::text;

CREATE TEMPORARY TABLE audit AS
SELECT count(*) AS written,
       (SELECT count(*) FROM demo.refusals) AS refused,
       (SELECT count(*) FROM photos) - count(DISTINCT photo) AS extra,
       count(*) - count(DISTINCT photo) AS duplicates,
       count(*) FILTER (WHERE photo_partition IS NULL OR user_partition IS NULL) AS not_found,
       count(*) FILTER (WHERE photos.server <> users.server) AS apart,
       (SELECT count(*) FROM (
           SELECT photo <= lag(photo) OVER (ORDER BY turn) AS fell FROM found WHERE shard = 1 AND id_shard(photo) = 1
       ) moved WHERE fell) AS out_of_order
FROM found
LEFT JOIN placement photos ON photos.partition = photo_partition
LEFT JOIN placement users ON users.partition = user_partition;
TABLE audit;

DO $$
BEGIN
    IF (SELECT (extra, duplicates, not_found, apart, out_of_order) <> (0, 0, 0, 0, 0) FROM audit) THEN
        RAISE 'growing duplicated, lost, misplaced or reordered rows';
    END IF;
END $$;
