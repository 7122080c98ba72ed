-- An application as it begins: one server, and serial keys.
CREATE TABLE users  (id serial PRIMARY KEY, name text);
CREATE TABLE photos (id serial PRIMARY KEY, user_id integer NOT NULL REFERENCES users, caption text);
INSERT INTO users (name) SELECT 'user ' || n FROM generate_series(1, 1500) n;
INSERT INTO photos (user_id, caption) SELECT id, 'photo of ' || name FROM users, generate_series(1, 3);

-- The router has its own versions of these two, and only those heed the shard.
CREATE FUNCTION add_user(shard integer, name text) RETURNS bigint LANGUAGE sql
    AS 'INSERT INTO users (name) VALUES ($2) RETURNING id';
CREATE FUNCTION add_photo(user_id bigint, caption text) RETURNS bigint LANGUAGE sql
    AS 'INSERT INTO photos (user_id, caption) VALUES ($1, $2) RETURNING id';
