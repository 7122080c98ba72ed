SELECT user_id, id, id_shard(id) FROM generate_series(1000, 1003) user_id, add_photo(user_id, 'first photo') id;
SELECT * FROM placement ORDER BY partition;
