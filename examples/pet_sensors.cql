-- Collars that watch over pets: an owner has pets, a pet has sensors, a sensor has measurements.
-- Each table's partition key is the id of the level above, so each step down is one read.

CREATE KEYSPACE IF NOT EXISTS pet_sensors
    WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE pet_sensors;

CREATE TABLE IF NOT EXISTS owner (
    owner_id uuid PRIMARY KEY,
    name text,
    contacts map<text, text>
);

CREATE TABLE IF NOT EXISTS pet (
    owner_id uuid,
    pet_id uuid,
    name text,
    weight_kg float,
    PRIMARY KEY (owner_id, pet_id)
);

CREATE TABLE IF NOT EXISTS sensor (
    pet_id uuid,
    sensor_id uuid,
    kind text,
    PRIMARY KEY (pet_id, sensor_id)
);

-- A partition for each sensor and day. Measurements go 30 days after they are written.
CREATE TABLE IF NOT EXISTS measurement (
    sensor_id uuid,
    day date,
    at timestamp,
    value double,
    PRIMARY KEY ((sensor_id, day), at)
) WITH CLUSTERING ORDER BY (at DESC) AND default_time_to_live = 2592000;

INSERT INTO owner (owner_id, name, contacts)
    VALUES (aaaaaaaa-0000-4000-8000-000000000001, 'Hill Farm', {'email': 'farm@example.com'});

INSERT INTO pet (owner_id, pet_id, name, weight_kg)
    VALUES (aaaaaaaa-0000-4000-8000-000000000001, bbbbbbbb-0000-4000-8000-000000000001,
        'Biscuit', 18.5);
INSERT INTO pet (owner_id, pet_id, name, weight_kg)
    VALUES (aaaaaaaa-0000-4000-8000-000000000001, bbbbbbbb-0000-4000-8000-000000000002,
        'Pepper', 4.25);

INSERT INTO sensor (pet_id, sensor_id, kind)
    VALUES (bbbbbbbb-0000-4000-8000-000000000001, cccccccc-0000-4000-8000-000000000001, 'pulse');
INSERT INTO sensor (pet_id, sensor_id, kind)
    VALUES (bbbbbbbb-0000-4000-8000-000000000001, cccccccc-0000-4000-8000-000000000002, 'warmth');

INSERT INTO measurement (sensor_id, day, at, value)
    VALUES (cccccccc-0000-4000-8000-000000000001, '2025-06-01', '2025-06-01 08:00Z', 72);
INSERT INTO measurement (sensor_id, day, at, value)
    VALUES (cccccccc-0000-4000-8000-000000000001, '2025-06-01', '2025-06-01 08:30Z', 118);
INSERT INTO measurement (sensor_id, day, at, value)
    VALUES (cccccccc-0000-4000-8000-000000000001, '2025-06-01', '2025-06-01 09:00Z', 131);
INSERT INTO measurement (sensor_id, day, at, value)
    VALUES (cccccccc-0000-4000-8000-000000000001, '2025-06-01', '2025-06-01 09:30Z', 95);
INSERT INTO measurement (sensor_id, day, at, value)
    VALUES (cccccccc-0000-4000-8000-000000000001, '2025-06-01', '2025-06-01 10:00Z', 74);
INSERT INTO measurement (sensor_id, day, at, value)
    VALUES (cccccccc-0000-4000-8000-000000000002, '2025-06-01', '2025-06-01 09:00Z', 38.75);

-- From the owner down to the sensors.
SELECT name, contacts FROM owner WHERE owner_id = aaaaaaaa-0000-4000-8000-000000000001;
SELECT pet_id, name, weight_kg FROM pet WHERE owner_id = aaaaaaaa-0000-4000-8000-000000000001;
SELECT sensor_id, kind FROM sensor WHERE pet_id = bbbbbbbb-0000-4000-8000-000000000001;

-- The latest pulse.
SELECT at, value FROM measurement
    WHERE sensor_id = cccccccc-0000-4000-8000-000000000001 AND day = '2025-06-01' LIMIT 1;

-- The morning walk.
SELECT count(*), min(value), max(value) FROM measurement
    WHERE sensor_id = cccccccc-0000-4000-8000-000000000001 AND day = '2025-06-01'
    AND at >= '2025-06-01 08:30Z' AND at < '2025-06-01 10:00Z';
