-- Cassandra's early model as CQL tables: a row of a column family is a partition, each of its
-- columns is a CQL row, and the comparator is the type and order of the clustering columns.

CREATE KEYSPACE IF NOT EXISTS column_families
    WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE column_families;

-- Dynamic columns, with a UTF-8 comparator: each row has whatever names were written to it.
CREATE TABLE IF NOT EXISTS profiles (
    key text,
    name text,
    value text,
    PRIMARY KEY (key, name)
);

-- A reversed long comparator: the column's name is the data, and the highest comes first.
CREATE TABLE IF NOT EXISTS scores (
    key text,
    name bigint,
    value text,
    PRIMARY KEY (key, name)
) WITH CLUSTERING ORDER BY (name DESC);

-- Super columns: one more clustering column. This is an inbox search, from word to message.
CREATE TABLE IF NOT EXISTS inbox_terms (
    key text,
    super_name text,
    name bigint,
    value text,
    PRIMARY KEY (key, super_name, name)
);

-- Ordered keys under a hashing partitioner: the keys, as columns of a row for each first letter.
CREATE TABLE IF NOT EXISTS keys_in_order (
    initial text,
    key text,
    PRIMARY KEY (initial, key)
);

INSERT INTO profiles (key, name, value) VALUES ('night_owl', 'town', 'Seaton');
INSERT INTO profiles (key, name, value) VALUES ('night_owl', 'link:photos', 'example.com/p');
INSERT INTO profiles (key, name, value) VALUES ('night_owl', 'link:blog', 'example.com/b');
INSERT INTO profiles (key, name, value) VALUES ('night_owl', 'bio', 'Up late');
INSERT INTO profiles (key, name, value) VALUES ('sourdough', 'oven', 'wood');

INSERT INTO scores (key, name, value) VALUES ('quiz', 9, 'sourdough');
INSERT INTO scores (key, name, value) VALUES ('quiz', 120, 'night_owl');
INSERT INTO scores (key, name, value) VALUES ('quiz', 45, 'newt');

INSERT INTO inbox_terms (key, super_name, name, value) VALUES ('night_owl', 'comet', 17, 'subject');
INSERT INTO inbox_terms (key, super_name, name, value) VALUES ('night_owl', 'comet', 42, 'body');
INSERT INTO inbox_terms (key, super_name, name, value) VALUES ('night_owl', 'lens', 8, 'body');
INSERT INTO inbox_terms (key, super_name, name, value) VALUES ('night_owl', 'spam', 5, 'body');

INSERT INTO keys_in_order (initial, key) VALUES ('n', 'night_owl');
INSERT INTO keys_in_order (initial, key) VALUES ('n', 'newt');
INSERT INTO keys_in_order (initial, key) VALUES ('s', 'sourdough');

-- Remove a whole super column.
DELETE FROM inbox_terms WHERE key = 'night_owl' AND super_name = 'spam';

-- A slice of columns, columns by name, and the first columns of several rows.
SELECT name, value FROM profiles WHERE key = 'night_owl' AND name >= 'link:' AND name < 'link;';
SELECT name, value FROM profiles WHERE key = 'night_owl' AND name IN ('town', 'bio');
SELECT key, name FROM profiles WHERE key IN ('night_owl', 'sourdough') PER PARTITION LIMIT 1;

SELECT name, value FROM scores WHERE key = 'quiz' LIMIT 2;

-- One super column, and a slice that starts within one and runs on into the next.
SELECT name, value FROM inbox_terms WHERE key = 'night_owl' AND super_name = 'comet';
SELECT super_name, name FROM inbox_terms
    WHERE key = 'night_owl' AND (super_name, name) > ('comet', 17);

SELECT key FROM keys_in_order WHERE initial IN ('n', 'o', 'p', 'q', 'r', 's') AND key >= 'ni';
