CREATE FUNCTION mid(bid DOUBLE, ask DOUBLE) RETURNS DOUBLE
  LANGUAGE C AS './libfunctions.so', 'mid';
CREATE AGGREGATE vwap(price DOUBLE, size DOUBLE) RETURNS DOUBLE
  LANGUAGE C AS './libfunctions.so', 'vwap';
CREATE FUNCTION runs(texts CURSOR) RETURNS TABLE (text VARCHAR, length BIGINT)
  LANGUAGE C AS './libfunctions.so', 'runs';
