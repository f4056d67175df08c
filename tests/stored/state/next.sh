echo ':20Z"}' >> a.log
mv a.log.1.gz a.log.2.gz
mv a.log a.log.1
echo '{"ts":"2026-03-01T10:02:30Z"}' > a.log
weir "SELECT minute(WINDOW_START) AS m, COUNT(*) AS n FROM 'a.log' GROUP BY TUMBLE(1, m)" --state st -o out.csv
cat out.csv
