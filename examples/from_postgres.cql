-- A shop that had customers, orders and order_lines in Postgres, with a serial id, a unique
-- e-mail address, a jsonb column and a join.

CREATE KEYSPACE IF NOT EXISTS from_postgres
    WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE from_postgres;

-- UNIQUE (email): the address is the key, and is claimed with IF NOT EXISTS.
CREATE TABLE IF NOT EXISTS customer_by_email (
    email text PRIMARY KEY,
    name text,
    town text
);

CREATE TYPE IF NOT EXISTS delivery (town text, express boolean);

-- orders JOIN order_lines: the order's own columns are static, and each line is a row.
-- What was in jsonb is a user type where its shape is known, and a map where it is not.
CREATE TABLE IF NOT EXISTS orders (
    order_id timeuuid,
    line int,
    email text STATIC,
    delivery delivery STATIC,
    product text,
    price decimal,
    attributes map<text, text>,
    PRIMARY KEY (order_id, line)
);

INSERT INTO customer_by_email (email, name, town) VALUES ('farm@example.com', 'Hill Farm', 'Seaton');

BEGIN BATCH
    INSERT INTO orders JSON '{"order_id": "4e52d000-3eb3-11f0-8000-000000000001", "line": 1,
        "email": "farm@example.com", "delivery": {"town": "Seaton", "express": false},
        "product": "collar", "price": "24.50", "attributes": {"size": "M", "colour": "red"}}';
    INSERT INTO orders (order_id, line, product, price)
        VALUES (4e52d000-3eb3-11f0-8000-000000000001, 2, 'lead', 11.25);
APPLY BATCH;

SELECT email, line, product, price FROM orders
    WHERE order_id = 4e52d000-3eb3-11f0-8000-000000000001;
SELECT sum(price) AS total FROM orders WHERE order_id = 4e52d000-3eb3-11f0-8000-000000000001;
SELECT JSON delivery, attributes FROM orders
    WHERE order_id = 4e52d000-3eb3-11f0-8000-000000000001 AND line = 1;
