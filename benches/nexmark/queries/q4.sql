-- Average the winning prices of each category.
WITH sale AS (
    SELECT a.category, MAX(b.price) AS price
    FROM bid b JOIN auction a ON a.id = b.auction AND b.date_time BETWEEN a.date_time AND a.expires
    GROUP BY a.id, a.category)
SELECT category, AVG(CAST(price AS DOUBLE)) AS mean FROM sale GROUP BY category
