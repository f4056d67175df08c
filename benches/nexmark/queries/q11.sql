-- Count the bids of each bidder's sessions.
SELECT bidder, COUNT(*) AS bids, WINDOW_START, WINDOW_END FROM bid GROUP BY SESSION(10, s), bidder
