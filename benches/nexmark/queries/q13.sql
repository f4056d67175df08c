-- Look each bid up in a table.
SELECT b.auction, b.bidder, b.price, b.date_time, s.label
FROM bid b JOIN side_input s ON s.id = MOD(b.auction, 10000)
