-- Select the bids of a few auctions.
SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0
