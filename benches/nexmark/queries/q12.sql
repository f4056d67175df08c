-- Count each bidder's bids in ten seconds of the wall clock.
SELECT bidder, COUNT(*) AS bids, WINDOW_START, WINDOW_END
FROM bid GROUP BY TUMBLE(PROCTIME(), INTERVAL '10' SECOND), bidder
