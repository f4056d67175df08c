-- Average each seller's last ten sales.
WITH offer AS (
    SELECT a.id, a.seller, a.expires, b.price,
        ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price DESC) AS place
    FROM bid b JOIN auction a ON a.id = b.auction AND b.date_time BETWEEN a.date_time AND a.expires)
SELECT seller,
    AVG(CAST(price AS DOUBLE)) OVER (
        PARTITION BY seller ORDER BY expires, id ROWS BETWEEN 9 PRECEDING AND CURRENT ROW) AS mean
FROM offer WHERE place <= 1
