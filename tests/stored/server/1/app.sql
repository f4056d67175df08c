CREATE TABLE kinds (
  id BIGINT PRIMARY KEY, flag BOOLEAN, ratio DOUBLE, price DECIMAL(10, 2), huge DECIMAL(38, 0),
  ts TIMESTAMP, day DATE, name VARCHAR, tags JSON, length INTERVAL
);
CREATE ALERT big WITH (message = '$id') AS SELECT id FROM kinds WHERE id > 2;
