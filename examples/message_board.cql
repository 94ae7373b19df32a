-- A message board. Its main page is "this user's posts, newest first".

CREATE KEYSPACE IF NOT EXISTS message_board
    WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE message_board;

-- Which years to look in. A set can be added to without reading it.
CREATE TABLE IF NOT EXISTS users (
    handle text PRIMARY KEY,
    joined date,
    active_years set<int>
);

-- The year in the partition key keeps a busy user's partition from growing for ever.
-- Rows are stored newest first, so the first page is the start of the partition.
CREATE TABLE IF NOT EXISTS posts_by_user (
    handle text,
    year int,
    posted_at timestamp,
    title text,
    tags set<text>,
    PRIMARY KEY ((handle, year), posted_at)
) WITH CLUSTERING ORDER BY (posted_at DESC);

INSERT INTO users (handle, joined, active_years) VALUES ('night_owl', '2024-11-02', {2024});
INSERT INTO users (handle, joined, active_years) VALUES ('sourdough', '2025-01-15', {2025});
UPDATE users SET active_years = active_years + {2025} WHERE handle = 'night_owl';

INSERT INTO posts_by_user (handle, year, posted_at, title, tags)
    VALUES ('night_owl', 2024, '2024-11-02 23:40Z', 'Hello from the late shift', {'intro'});
INSERT INTO posts_by_user (handle, year, posted_at, title, tags)
    VALUES ('night_owl', 2024, '2024-12-14 02:10Z', 'Geminids: 61 in an hour', {'sky', 'meteors'});
INSERT INTO posts_by_user (handle, year, posted_at, title, tags)
    VALUES ('night_owl', 2025, '2025-02-08 01:05Z', 'A first telescope?', {'sky', 'gear'});
INSERT INTO posts_by_user (handle, year, posted_at, title, tags)
    VALUES ('night_owl', 2025, '2025-03-14 06:58Z', 'The eclipse; it''s red', {'sky'});
INSERT INTO posts_by_user (handle, year, posted_at, title)
    VALUES ('night_owl', 2025, '2025-03-14 06:59Z', 'Posted twice, sorry');
INSERT INTO posts_by_user (handle, year, posted_at, title, tags)
    VALUES ('night_owl', 2025, '2025-08-12 03:30Z', 'Perseids, through cloud', {'meteors'});
INSERT INTO posts_by_user (handle, year, posted_at, title, tags)
    VALUES ('sourdough', 2025, '2025-01-15 08:00Z', 'Pain de campagne, étape 1', {'baking'});
DELETE FROM posts_by_user
    WHERE handle = 'night_owl' AND year = 2025 AND posted_at = '2025-03-14 06:59Z';

-- The years that have posts, then the first page of the latest one.
SELECT active_years FROM users WHERE handle = 'night_owl';
SELECT posted_at, title, tags FROM posts_by_user WHERE handle = 'night_owl' AND year = 2025 LIMIT 2;

-- The next page starts below the last post shown.
SELECT posted_at, title FROM posts_by_user
    WHERE handle = 'night_owl' AND year = 2025 AND posted_at < '2025-03-14 06:58Z' LIMIT 2;

-- The user's first post: the same partition, read backwards.
SELECT title FROM posts_by_user
    WHERE handle = 'night_owl' AND year = 2024 ORDER BY posted_at ASC LIMIT 1;

SELECT count(*) FROM posts_by_user WHERE handle = 'night_owl' AND year IN (2024, 2025);
