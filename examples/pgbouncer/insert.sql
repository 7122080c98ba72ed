\set shard :client_id % 8
BEGIN;
-- A plain SET would stay on the server connection, and reach whichever client has it next.
SET LOCAL shardid.shard_id = :shard;
INSERT INTO pooled (client) VALUES (:client_id);
COMMIT;
