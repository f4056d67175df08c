-- Low toy inventory
SELECT Item, quantityRemaining, lastSoldPrice
FROM ItemsSales
WHERE category = 'toy' AND quantityRemaining < 20;

-- The last ten seconds
SELECT *
FROM ItemsSales
WHEN transactionTime BETWEEN now() - seconds(10) AND now();

-- Low for five seconds
SELECT Item, category, totalInventory
FROM ItemsInventory
WHERE totalInventory < 40 FOR 5000 MILLISECONDS;

-- Top three by inventory
SELECT Item, totalInventory
FROM ItemsInventory
ORDER BY totalInventory DESC LIMIT 3;

-- Quantity by category
SELECT category, SUM(quantityRemaining) AS totalQty, ROUND(AVG(lastSoldPrice), 2) AS avgPrice
FROM ItemsSales
WHERE quantityRemaining > 10
GROUP BY category;

-- Revenue over time
SELECT time_bucket(INTERVAL '10' SECOND, transactionTime) AS period, category, SUM(lastSoldPrice) AS revenue
FROM ItemsSales
GROUP BY period, category
ORDER BY period DESC, category LIMIT 100;
