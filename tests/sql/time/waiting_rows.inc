# A table with one row in an expired partition, and two in the default one.

include keeping.inc

statement ok
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT next_id(5), body text) PARTITION BY RANGE (id);
CREATE TABLE others PARTITION OF t DEFAULT;
CALL add('t', 'expired', '2028-01-01', '2028-01-02');
INSERT INTO t (id) VALUES (id_floor('2028-01-01Z')), (id_floor('2028-01-30Z')), (DEFAULT);
CREATE VIEW places AS SELECT string_agg(tableoid::regclass::text, ' ' ORDER BY id) FROM t
