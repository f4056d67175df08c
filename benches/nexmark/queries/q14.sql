-- Compute with a condition, a choice and a declared function.
CREATE FUNCTION count_char(haystack VARCHAR, letter VARCHAR) RETURNS BIGINT
    RETURN length(haystack) - length(replace(haystack, letter, ''));
SELECT auction, bidder, 0.908 * price AS euros,
    CASE WHEN HOUR(date_time) BETWEEN 8 AND 18 THEN 'dayTime'
        WHEN HOUR(date_time) NOT BETWEEN 7 AND 19 THEN 'nightTime'
        ELSE 'otherTime' END AS part_of_day,
    date_time, extra, count_char(extra, 'c') AS letters
FROM bid WHERE 0.908 * price > 1000000 AND 0.908 * price < 50000000
