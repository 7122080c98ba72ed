EXPLAIN (COSTS OFF) SELECT * FROM photos WHERE id = 3000;
SELECT * FROM photos WHERE id = 3000;
EXPLAIN (COSTS OFF) SELECT * FROM photos WHERE id = :photo;
SELECT * FROM photos WHERE id = :photo;
-- Any other lookup needs every server, so this one is meant to fail.
\set ON_ERROR_STOP off
\set VERBOSITY terse
SELECT * FROM photos WHERE caption = 'sunset';
