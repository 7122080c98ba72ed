# For postgres_exporter --extend.query-path. It gives the gauge shardid_lead_seconds for each row of shardid.status.
shardid:
  query: |
    SELECT kind,
           coalesce(shard_id::text, '') AS shard_id,
           state,
           CASE WHEN pg_is_in_recovery() THEN 'standby' ELSE 'primary' END AS role,
           extract(epoch FROM lead)::float8 AS lead_seconds
    FROM shardid.status
  metrics:
    - kind: { usage: LABEL, description: "shard, otid, or a counter of the SQL edition, such as 7 mod 64" }
    - shard_id: { usage: LABEL, description: "The shard, if the kind is shard" }
    - state: { usage: LABEL, description: "ok, clock_behind, fenced or not_listed" }
    - role: { usage: LABEL, description: "primary or standby" }
    - lead_seconds: { usage: GAUGE, description: "How far the counter is ahead of the clock" }
