-- Find who joined and opened an auction in the same ten seconds.
WITH joiner AS (SELECT WINDOW_START AS began, id, name FROM person GROUP BY TUMBLE(10, s), id, name),
    opener AS (SELECT WINDOW_START AS began, seller FROM auction GROUP BY TUMBLE(10, s), seller)
SELECT j.id, j.name, j.began FROM joiner j JOIN opener o ON o.seller = j.id AND o.began = j.began
