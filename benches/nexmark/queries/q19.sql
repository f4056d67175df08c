-- Keep the ten highest bids of each auction.
WITH ranked AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM bid)
SELECT auction, bidder, price, channel, url, date_time, extra, place FROM ranked WHERE place <= 10
