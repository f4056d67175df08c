SET autocreate=true;

INSERT INTO sliding_logs
SELECT COUNT(*) AS total_number
FROM log_files_as_json
GROUP BY SLIDING(5, m);
