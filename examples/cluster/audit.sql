-- Compares what the writers were told with what the data servers hold.
SELECT partition, server, count(*) AS rows
FROM photos JOIN placement ON partition = photos.tableoid::regclass::name
GROUP BY partition, server ORDER BY partition;

CREATE TEMPORARY TABLE audit AS SELECT
    (SELECT count(*) FROM acknowledged) AS written,
    (SELECT count(*) FROM refusals) AS refused,
    (SELECT count(*) - count(DISTINCT id) FROM acknowledged) + (SELECT count(*) - count(DISTINCT id) FROM photos) AS duplicates,
    (SELECT count(*) FROM (SELECT id, user_id, caption FROM acknowledged EXCEPT TABLE photos) missing) AS lost,
    (SELECT count(*) FROM (SELECT id <= lag(id) OVER (PARTITION BY shard ORDER BY turn) AS fell FROM acknowledged) steps WHERE fell) AS out_of_order;
TABLE audit;

DO $$
BEGIN
    IF (SELECT duplicates + lost + out_of_order > 0 FROM audit) THEN
        RAISE 'the move duplicated, lost or reordered rows';
    END IF;
END $$;
