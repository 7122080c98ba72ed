# Fields go in and come out, whatever the connection's time zone and date style.

query
SELECT id_time(11637205501278089) = '2011-09-09 22:28:04.721Z', id_shard(11637205501278089), id_sequence(11637205501278089)
----
t 1341 905

query
SELECT id_make('2011-09-09 22:28:04.721999Z', 1341, 905),
       id_make('1999-12-31 23:59:59.9995Z', 0, 0, 'mastodon') = 946684799999 << 16,
       id_floor('2011-09-09 22:28:04.7219Z') = 1387263000::bigint << 23
----
11637205501278089 t t

query
SELECT id_floor('-infinity'), id_floor('4000-01-01 BC'), id_floor('2000-01-01'), id_floor('infinity'), id_floor('294276-01-01')
----
0 0 0 9223372036854775807 9223372036854775807

query
SELECT id_time(1099511627776) = '2011-08-24 21:09:12.793Z',
       id_time(9223372036854775807) = '2046-06-27 17:00:49.496Z',
       id_time(4503599627370495, '52/0/0@9999-12-31') > '150000-01-01'
----
t t t

query
SELECT id_json(11637205501278089)
----
{"id": "11637205501278089", "sequence": 905, "shard_id": 1341, "created_at": "2011-09-09T22:28:04.721Z"}

query
SELECT id_time(NULL), id_json(NULL), id_make(now(), NULL, 0), id_floor(NULL), id_shard(1, NULL)
----
NULL NULL NULL NULL NULL
