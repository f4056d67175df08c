SELECT k, SUM(n) AS total FROM 'a.csv' GROUP BY k
