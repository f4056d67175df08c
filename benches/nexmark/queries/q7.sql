-- Find the highest bids of each ten seconds.
WITH peak AS (SELECT WINDOW_END AS ended, MAX(price) AS price FROM bid GROUP BY TUMBLE(10, s))
SELECT b.auction, b.price, b.bidder, b.date_time, b.extra
FROM bid b JOIN peak p
    ON p.price = b.price AND b.date_time BETWEEN p.ended - INTERVAL '10' SECOND AND p.ended
