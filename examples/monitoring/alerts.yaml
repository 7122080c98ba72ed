# Scrape all the databases that share one range of shards in one job, whose name begins with shardid.
groups:
  - name: shardid
    rules:
      - alert: ShardidClockBehind
        expr: shardid_lead_seconds{role="primary", state="clock_behind"}
        labels: { severity: critical }
        annotations:
          summary: "A counter on {{ $labels.instance }} is {{ $value | humanizeDuration }} ahead of the clock."

      - alert: ShardidTwoWriters
        # For the SQL edition, give each server its list of shards. Without one, it names no shard.
        expr: count by (job, shard_id) (shardid_lead_seconds{role="primary", kind="shard", state=~"ok|clock_behind"}) > 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} databases can make IDs for shard {{ $labels.shard_id }}."

      - alert: ShardidOverloaded
        # Half of shardid.max_lead.
        expr: shardid_lead_seconds{role="primary", state="ok"} > 0.5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A counter on {{ $labels.instance }} is asked for more IDs than it has."

      - alert: ShardidNoWriter
        expr: |
          shardid_lead_seconds{role="primary", state=~"fenced|not_listed"}
          unless on (job, shard_id) shardid_lead_seconds{role="primary", state=~"ok|clock_behind"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Shard {{ $labels.shard_id }} is {{ $labels.state }} on {{ $labels.instance }}, and no other database has it."

      - alert: ShardidNoStatus
        # shardid.status always has a row, for OTIDs.
        expr: up{job=~"shardid.*"} unless on (job, instance) shardid_lead_seconds
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not report shardid.status."
