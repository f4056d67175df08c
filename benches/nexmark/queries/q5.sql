-- Find the auctions with most bids in ten seconds, every two.
WITH tally AS (
    SELECT WINDOW_END AS ended, auction, COUNT(*) AS bids FROM bid GROUP BY HOP(10, s, 2, s), auction)
SELECT auction, bids FROM tally
QUALIFY RANK() OVER (PARTITION BY ended ORDER BY bids DESC) = 1
