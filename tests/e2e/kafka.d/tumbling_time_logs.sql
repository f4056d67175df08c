SET autocreate=true;

INSERT INTO tumbling_time_logs
SELECT
    MIN(LENGTH(the_text)) AS minimum,
    MAX(LENGTH(the_text)) AS maximum
FROM log_files_as_json
GROUP BY TUMBLE(30, s);
