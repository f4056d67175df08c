-- A shop, with the tables that LiveQL's examples ask about.

-- A row for each recent sale.
CREATE TABLE ItemsSales (
    transactionID BIGINT PRIMARY KEY,
    transactionTime TIMESTAMP,
    Item VARCHAR,
    category VARCHAR,
    quantityRemaining BIGINT,
    lastSoldPrice DECIMAL(8, 2)
);

-- A row for each item, which each sale and each delivery updates.
CREATE TABLE ItemsInventory (
    Item VARCHAR PRIMARY KEY,
    category VARCHAR,
    totalInventory BIGINT,
    lastSoldPrice DECIMAL(8, 2)
);

CREATE VIEW CategorySales AS
SELECT category, COUNT(*) AS sales, SUM(lastSoldPrice) AS revenue
FROM ItemsSales
GROUP BY category;

CREATE ALERT low_stock WITH (severity = 'warning', message = 'Only $totalInventory left of $Item') AS
SELECT Item, totalInventory FROM ItemsInventory WHERE totalInventory < 10;

CREATE ALERT sold_out WITH (severity = 'critical', message = '$Item has been sold out for 2 seconds') AS
SELECT Item FROM ItemsInventory WHERE totalInventory = 0 FOR 2 SECONDS;
