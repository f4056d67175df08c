SET autocreate=true;

INSERT INTO hopping_time_logs
SELECT
    MIN(LENGTH(the_text)) AS minimum
    , MAX(LENGTH(the_text)) AS maximum
FROM log_files_as_json
GROUP BY HOP(30, s, 10, s);
