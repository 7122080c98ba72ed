-- On a server that started by a recovery, the margin may still be due.
INSERT INTO shardid.recovery_marker SELECT WHERE pg_last_wal_replay_lsn() IS NULL;
