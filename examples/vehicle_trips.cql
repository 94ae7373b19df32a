-- Trips of a vehicle fleet, for the question "what did this vehicle do this month?"

CREATE KEYSPACE IF NOT EXISTS vehicle_trips
    WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE vehicle_trips;

-- A query names all three columns of the partition key. Within a partition, rows are stored by
-- day and then by time of departure, both latest first.
CREATE TABLE IF NOT EXISTS trips (
    fleet text,
    vehicle text,
    month int,
    day date,
    departed time,
    model text STATIC,
    route frozen<tuple<text, text>>,
    distance_km decimal,
    took duration,
    PRIMARY KEY ((fleet, vehicle, month), day, departed)
) WITH CLUSTERING ORDER BY (day DESC, departed DESC);

-- A static column has one value for the whole partition.
UPDATE trips SET model = 'electric van' WHERE fleet = 'north' AND vehicle = 'V7' AND month = 202503;

INSERT INTO trips (fleet, vehicle, month, day, departed, route, distance_km, took)
    VALUES ('north', 'V7', 202503, '2025-03-03', '08:15:00', ('depot', 'harbour'), 12.4, 25m);
INSERT INTO trips (fleet, vehicle, month, day, departed, route, distance_km, took)
    VALUES ('north', 'V7', 202503, '2025-03-03', '13:40:00', ('harbour', 'depot'), 12.9, 31m);
INSERT INTO trips (fleet, vehicle, month, day, departed, route, distance_km, took)
    VALUES ('north', 'V7', 202503, '2025-03-04', '07:05:00', ('depot', 'airport'), 48.0, 1h5m);
INSERT INTO trips (fleet, vehicle, month, day, departed, route, distance_km, took)
    VALUES ('north', 'V7', 202503, '2025-03-04', '16:20:00', ('airport', 'depot'), 47.5, 1h20m);
INSERT INTO trips (fleet, vehicle, month, day, departed, route, distance_km, took)
    VALUES ('north', 'V7', 202503, '2025-03-10', '09:00:00', ('depot', 'market'), 6.2, 14m);
INSERT INTO trips (fleet, vehicle, month, day, departed, route, distance_km, took)
    VALUES ('north', 'V7', 202504, '2025-04-01', '06:45:00', ('depot', 'harbour'), 12.4, 22m);
INSERT INTO trips (fleet, vehicle, month, day, departed, route, distance_km, took)
    VALUES ('north', 'V9', 202503, '2025-03-04', '10:30:00', ('depot', 'quarry'), 71.3, 1h45m);

-- The latest trips.
SELECT day, departed, model, route FROM trips
    WHERE fleet = 'north' AND vehicle = 'V7' AND month = 202503 LIMIT 3;

-- One afternoon: the first clustering column is fixed, and the second is a range.
SELECT departed, distance_km, took FROM trips
    WHERE fleet = 'north' AND vehicle = 'V7' AND month = 202503
    AND day = '2025-03-04' AND departed >= '12:00:00';

-- Everything since a moment, oldest first: a range over both clustering columns.
SELECT day, departed FROM trips
    WHERE fleet = 'north' AND vehicle = 'V7' AND month = 202503
    AND (day, departed) > ('2025-03-03', '12:00:00') ORDER BY day ASC, departed ASC;

-- The distance of each day.
SELECT day, sum(distance_km) AS km FROM trips
    WHERE fleet = 'north' AND vehicle = 'V7' AND month = 202503 GROUP BY day;

-- Two vehicles at once.
SELECT vehicle, departed FROM trips
    WHERE fleet = 'north' AND vehicle IN ('V7', 'V9') AND month = 202503 AND day = '2025-03-04';
