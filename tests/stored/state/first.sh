at() { for time; do echo "{\"ts\":\"2026-03-01T${time}Z\"}"; done; }
at 09:00:00 | gzip -n > a.log.1.gz
at 10:00:10 10:01:10 > a.log
printf '{"ts":"2026-03-01T10:01' >> a.log
weir "SELECT minute(WINDOW_START) AS m, COUNT(*) AS n FROM 'a.log' GROUP BY TUMBLE(1, m)" --state st -o out.csv
