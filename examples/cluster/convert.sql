CREATE EXTENSION pg_shardid;
SELECT count(*) AS statements FROM shardid.convert_schema('public', 0);
CALL demo.await_writes(20, '{0}');
(SELECT * FROM photos ORDER BY id LIMIT 1) UNION ALL (SELECT * FROM photos ORDER BY id DESC LIMIT 1);
