-- Parts of a schema, between empty lines. The first is always there, and any choice of the others goes with it.
CREATE TABLE users (gone int, id serial PRIMARY KEY, name text, n int NOT NULL DEFAULT 0);
ALTER TABLE users DROP gone;
INSERT INTO users (name) SELECT 'user ' || n FROM generate_series(1, 40) n;

CREATE TABLE twins (who int REFERENCES users, doc json, spot point, at timestamptz DEFAULT '2020-01-01', x float8);
INSERT INTO twins (who, doc, x) SELECT id, '{"a":  1}', 0.1 * id FROM users, generate_series(1, 2);
ALTER TABLE twins REPLICA IDENTITY FULL, ALTER doc SET STORAGE MAIN;

CREATE TABLE "Odd $body$ %s" (
    "it's" int GENERATED ALWAYS AS IDENTITY (START 7 INCREMENT 3 CACHE 2) PRIMARY KEY, net smallint REFERENCES users,
    copy serial, image text COLLATE "C", total int GENERATED ALWAYS AS (length(image)) STORED)
    WITH (fillfactor = 70, toast.autovacuum_enabled = off);
INSERT INTO "Odd $body$ %s" (net, image) SELECT id, name FROM users;
COMMENT ON TABLE "Odd $body$ %s" IS 'a table';
COMMENT ON SEQUENCE "Odd $body$ %s_it's_seq" IS 'an identity';
GRANT USAGE ON SEQUENCE "Odd $body$ %s_it's_seq", "Odd $body$ %s_copy_seq" TO reader;
GRANT SELECT (ctid, net) ON "Odd $body$ %s" TO reader;
CREATE TABLE borrower (n bigint DEFAULT nextval('"Odd $body$ %s_it''s_seq"'));

CREATE UNLOGGED TABLE drafts (who int REFERENCES users, place int, during int4range,
    UNIQUE (who, place) DEFERRABLE INITIALLY DEFERRED, EXCLUDE USING gist (during WITH &&) WHERE (place > 0));
INSERT INTO drafts SELECT id, 1, int4range(id, id + 1) FROM users;

CREATE TABLE visits (day date NOT NULL, who int NOT NULL REFERENCES users CHECK (who > 0), kind varchar(5), n serial)
    PARTITION BY RANGE (day);
CREATE TABLE visits_old PARTITION OF visits FOR VALUES FROM (MINVALUE) TO ('2020-01-01') PARTITION BY LIST (kind);
CREATE TABLE visits_old_a PARTITION OF visits_old FOR VALUES IN ('a', NULL);
CREATE TABLE visits_old_rest PARTITION OF visits_old DEFAULT;
CREATE TABLE visits_rest PARTITION OF visits DEFAULT;
CREATE TABLE visits_new (n int NOT NULL, kind varchar(5), who int NOT NULL,
    day date NOT NULL, CONSTRAINT visits_who_check CHECK (who > 0));
CREATE INDEX "named by hand" ON visits_new (who) WITH (fillfactor = 70);
ALTER TABLE visits ATTACH PARTITION visits_new FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
CREATE INDEX visits_by_user ON visits (who);
ALTER INDEX visits_old_who_idx RENAME TO renamed;
ALTER TABLE visits_new CLUSTER ON "named by hand";
DO $$ BEGIN
    EXECUTE (SELECT string_agg(format('COMMENT ON CONSTRAINT %I ON visits_new IS ''inherited''', conname), ';')
             FROM pg_constraint WHERE conrelid = 'visits_new'::regclass AND contype IN ('c', 'n'));
END $$;
COMMENT ON CONSTRAINT visits_who_fkey ON visits IS 'on the parent';
CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER seen AFTER UPDATE ON visits FOR EACH ROW EXECUTE FUNCTION noop();
ALTER TABLE visits_new DISABLE TRIGGER seen;
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON visits_rest DEFERRABLE FOR EACH ROW EXECUTE FUNCTION noop();
INSERT INTO visits SELECT '2019-01-01'::date + id * 30, id, chr(97 + id % 2) FROM users;
CREATE VIEW visit_count AS SELECT count(*) FROM visits;

CREATE TABLE carts (who int REFERENCES users, region int, PRIMARY KEY (who, region)) PARTITION BY HASH (region);
CREATE TABLE carts_0 PARTITION OF carts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE carts_1 PARTITION OF carts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE items (who int, region int, FOREIGN KEY (who, region) REFERENCES carts ON DELETE CASCADE);
ALTER TABLE carts_0 REPLICA IDENTITY USING INDEX carts_0_pkey;
INSERT INTO carts SELECT id, id % 5 FROM users;
INSERT INTO items TABLE carts;

CREATE TABLE wide (who bigint REFERENCES users) PARTITION BY HASH (who);
CREATE TABLE wide_0 PARTITION OF wide FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE bare (who int REFERENCES users, day int) PARTITION BY LIST (day);
INSERT INTO wide SELECT id FROM users;

ALTER TABLE users ADD CONSTRAINT unproven CHECK (name > 'user 3') NOT VALID, ADD CHECK (id % 1000::smallint <> -1 - n);
COMMENT ON CONSTRAINT unproven ON users IS 'old rows fail it';

CREATE TABLE bookmarks AS SELECT 'pg_class'::regclass AS unaffected;
CREATE TABLE countries (code text PRIMARY KEY);
ALTER TABLE users ADD country text REFERENCES countries, ADD email text UNIQUE;
CREATE TABLE letters (email text REFERENCES users (email) ON UPDATE CASCADE);

CREATE FUNCTION everyone() RETURNS SETOF users LANGUAGE sql AS 'TABLE public.users';
CREATE FUNCTION shout(users) RETURNS text LANGUAGE sql AS 'SELECT upper($1.name)';
CREATE VIEW shouts AS SELECT e.id, shout(e), 'users'::regclass FROM everyone() e;
CREATE VIEW by_position AS SELECT b FROM users u (a, b);
GRANT SELECT, INSERT ON users TO reader;
REVOKE TRUNCATE ON users FROM owner;

ALTER TABLE users ENABLE ROW LEVEL SECURITY;
CREATE POLICY named ON users USING (name IS NOT NULL);
CREATE STATISTICS names ON name, n FROM users;
CREATE INDEX ON users USING hash (name);
CREATE INDEX ON users (lower(name) text_pattern_ops DESC, (id / 2)) WHERE id > 5;
CREATE PUBLICATION some_users FOR TABLE users;

CREATE SCHEMA elsewhere;
CREATE TABLE elsewhere.users (id int PRIMARY KEY REFERENCES public.users, boss int REFERENCES elsewhere.users);
INSERT INTO elsewhere.users SELECT id, 1 FROM users;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader;
ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO reader;
