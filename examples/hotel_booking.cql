-- Hotel booking. There are no joins, so list the questions first and give each a table that
-- answers it from one partition. A fact that several questions need is written to each table.

CREATE KEYSPACE IF NOT EXISTS hotel_booking
    WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE hotel_booking;

CREATE TYPE IF NOT EXISTS address (street text, town text);

-- 1. Which hotels are near this place, closest first?
CREATE TABLE IF NOT EXISTS hotels_by_place (
    place text,
    metres int,
    hotel_id text,
    name text,
    address frozen<address>,
    PRIMARY KEY (place, metres, hotel_id)
);

-- 2. Which rooms does this hotel have on these nights, and at what price?
CREATE TABLE IF NOT EXISTS rooms_by_night (
    hotel_id text,
    night date,
    room smallint,
    price decimal,
    PRIMARY KEY (hotel_id, night, room)
);

-- 3. What is the booking with this code?
CREATE TABLE IF NOT EXISTS booking_by_code (
    code text PRIMARY KEY,
    guest text,
    hotel_id text,
    room smallint,
    arrives date,
    nights tinyint
);

-- 4. What has this guest booked, latest first?
CREATE TABLE IF NOT EXISTS bookings_by_guest (
    guest text,
    arrives date,
    code text,
    hotel_name text,
    PRIMARY KEY (guest, arrives, code)
) WITH CLUSTERING ORDER BY (arrives DESC, code ASC);

-- 5. Who arrives at this hotel today?
CREATE TABLE IF NOT EXISTS arrivals_by_hotel (
    hotel_id text,
    arrives date,
    room smallint,
    code text,
    PRIMARY KEY ((hotel_id, arrives), room)
);

INSERT INTO hotels_by_place (place, metres, hotel_id, name, address)
    VALUES ('old harbour', 900, 'mill', 'The Mill', {street: '2 Weir Lane', town: 'Seaton'});
INSERT INTO hotels_by_place (place, metres, hotel_id, name, address)
    VALUES ('old harbour', 150, 'quay', 'The Quay', {street: '14 Dock Road', town: 'Seaton'});
INSERT INTO hotels_by_place (place, metres, hotel_id, name, address)
    VALUES ('castle', 400, 'mill', 'The Mill', {street: '2 Weir Lane', town: 'Seaton'});

INSERT INTO rooms_by_night (hotel_id, night, room, price) VALUES ('quay', '2025-07-04', 11, 95.00);
INSERT INTO rooms_by_night (hotel_id, night, room, price) VALUES ('quay', '2025-07-04', 12, 120.00);
INSERT INTO rooms_by_night (hotel_id, night, room, price) VALUES ('quay', '2025-07-05', 11, 110.00);
INSERT INTO rooms_by_night (hotel_id, night, room, price) VALUES ('quay', '2025-07-05', 12, 135.00);
INSERT INTO rooms_by_night (hotel_id, night, room, price) VALUES ('quay', '2025-07-06', 11, 89.50);

-- A logged batch reaches all three tables or none.
BEGIN BATCH
    INSERT INTO booking_by_code (code, guest, hotel_id, room, arrives, nights)
        VALUES ('K7P2', 'guest-17', 'quay', 12, '2025-05-09', 2);
    INSERT INTO bookings_by_guest (guest, arrives, code, hotel_name)
        VALUES ('guest-17', '2025-05-09', 'K7P2', 'The Quay');
    INSERT INTO arrivals_by_hotel (hotel_id, arrives, room, code)
        VALUES ('quay', '2025-05-09', 12, 'K7P2');
APPLY BATCH;
BEGIN BATCH
    INSERT INTO booking_by_code (code, guest, hotel_id, room, arrives, nights)
        VALUES ('M4X9', 'guest-17', 'quay', 21, '2025-07-04', 3);
    INSERT INTO bookings_by_guest (guest, arrives, code, hotel_name)
        VALUES ('guest-17', '2025-07-04', 'M4X9', 'The Quay');
    INSERT INTO arrivals_by_hotel (hotel_id, arrives, room, code)
        VALUES ('quay', '2025-07-04', 21, 'M4X9');
APPLY BATCH;
BEGIN BATCH
    INSERT INTO booking_by_code (code, guest, hotel_id, room, arrives, nights)
        VALUES ('R2D8', 'guest-52', 'quay', 14, '2025-07-04', 1);
    INSERT INTO bookings_by_guest (guest, arrives, code, hotel_name)
        VALUES ('guest-52', '2025-07-04', 'R2D8', 'The Quay');
    INSERT INTO arrivals_by_hotel (hotel_id, arrives, room, code)
        VALUES ('quay', '2025-07-04', 14, 'R2D8');
APPLY BATCH;

SELECT name, metres, address.street FROM hotels_by_place WHERE place = 'old harbour';
SELECT night, room, price FROM rooms_by_night
    WHERE hotel_id = 'quay' AND night >= '2025-07-04' AND night < '2025-07-06';
SELECT * FROM booking_by_code WHERE code = 'M4X9';
SELECT arrives, code, hotel_name FROM bookings_by_guest WHERE guest = 'guest-17';
SELECT room, code FROM arrivals_by_hotel WHERE hotel_id = 'quay' AND arrives = '2025-07-04';
