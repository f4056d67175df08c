-- What tables.toml makes its rows from. `i` numbers the row, and `k` tells one draw from another.
SET enable_progress_bar = false;
SET VARIABLE size = 0;
CREATE MACRO numbers() AS TABLE FROM range(getvariable('size')) r(i);
CREATE MACRO below(i, k, n) AS (hash(i * 256 + k) % n::UBIGINT)::BIGINT;
CREATE MACRO fraction(i, k) AS (hash(i * 256 + k) >> 11) / 9007199254740992;
CREATE MACRO skewed(i, k, n) AS floor(pow(n, fraction(i, k)))::BIGINT;
CREATE MACRO one_of(i, k, choices) AS choices[1 + below(i, k, len(choices))];
CREATE MACRO instant(millis) AS TIMESTAMP '2026-03-02' + to_milliseconds(millis);
CREATE MACRO iso(millis) AS strftime(instant(millis), '%Y-%m-%dT%H:%M:%S.%gZ');
CREATE MACRO address(n) AS concat_ws('.', [10, 192, 198, 203][1 + n % 4], n // 65536 % 256, n // 256 % 256, n % 256);
CREATE MACRO route(i, k) AS '/' || one_of(i, k, ['api/cart', 'api/items', 'help', 'static/img']) || '/' || skewed(i, k + 1, 5000);
CREATE MACRO sentence(i, k) AS concat_ws(' ',
    one_of(i, k, ['Request', 'Lookup', 'Upload', 'Payment', 'Session refresh']),
    one_of(i, k + 1, ['finished', 'was retried', 'hit a timeout', 'came from the cache']),
    'after', below(i, k + 2, 900), 'ms');
CREATE MACRO foreign_sentence(i, k) AS concat_ws(' ',
    one_of(i, k, ['Überweisung', 'Запрос', '決済処理', 'Αίτημα', 'Requête']),
    one_of(i, k + 1, ['geprüft', 'завершён', '完了しました', 'échouée 🙁']), below(i, k + 2, 900));
