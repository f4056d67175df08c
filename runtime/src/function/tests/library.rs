//! The edges of the functions that queries call by name. Their plain use is in their examples.

use weir_ir::CastMode;

use super::{check, check_in};

#[test]
fn numbers() {
    check(
        "
        abs(-9223372036854775808) => !out of range
        abs(DECIMAL'-92233720368547758.08') => 92233720368547758.08
        floor(DECIMAL'-2.50') => -3
        ceil(7) => 7
        round(2.5) => 3.0
        round(DECIMAL'2.675', 2) => 2.68
        round(DECIMAL'2.675', 9223372036854775807) => 2.675
        round(1250, -2) => 1300
        round(1250.0, -9223372036854775808) => 0.0
        round(1e300, 100) => 1e+300
        sign(-0.0) => 0
        width_bucket(-1, 0, 10, 5) => 0
        width_bucket(10, 0, 10, 5) => 6
        format_bytes(1048575) => '1023.9 KiB'
        printf('%5.2f|%-4s|%+05d|%x|%e|%%', 2.5, 'é', 7, 255, 1500) => ' 2.50|é   |+0007|ff|1.500000e+03|%'
        printf('%s') => !needs more arguments
        printf('%99999999s', 1) => !not a printf format
        ",
    );
}

#[test]
fn text() {
    check(
        r#"
        substring('héllo', 0, 3) => 'hé'
        substring('héllo', -2, 3) => 'lo'
        substring('héllo', -7, 4) => 'hé'
        substring('héllo', 3, -2) => 'hé'
        substring('héllo', 9, -6) => 'llo'
        substring('héllo', -9223372036854775808) => 'héllo'
        substring('héllo', 2, 9223372036854775807) => 'éllo'
        left('héllo', -2) => 'hél'
        right('héllo', -2) => 'llo'
        right('héllo', 9) => 'héllo'
        right('héllo', -9223372036854775808) => ''
        strpos('héllo', 'l') => 3
        strpos('', '') => 1
        lower('ÀB') => 'àb'
        lpad('héllo', 2, 'x') => 'hé'
        lpad('a', 4, 'éy') => 'éyéa'
        rpad('a', 9223372036854775807, 'x') => !longer than 64 MiB
        rpad('a', 9223372036854775807, '') => 'a'
        repeat('ab', 9223372036854775807) => !longer than 64 MiB
        repeat('', 9223372036854775807) => ''
        overlay('héllo', 'X', 2, 3) => 'hXo'
        replace('abc', '', 'x') => 'abc'
        split_part('a,b,c', ',', -1) => 'c'
        split_part('a,b,c', ',', 0) => ''
        split_part('aéc', '', 2) => 'é'
        string_split('', ',') => [""]
        concat_ws(NULL, 'a') => NULL
        chr(55296) => !not a Unicode character
        md5('') => 'd41d8cd98f00b204e9800998ecf8427e'
        hex(-1) => 'FFFFFFFFFFFFFFFF'
        unhex('6') => NULL
        from_base64('_w==') => '�'
        "#,
    );
}

#[test]
fn regular_expressions() {
    check(
        r#"
        regexp_matches('ERR', 'err', 'i') => true
        regexp_matches('٣', '\d') => false
        regexp_matches('<a>', '\<a\>') => true
        regexp_matches('a', '(') => !unclosed group
        regexp_matches('a', 'a', 'z') => !not a regex flag
        regexp_full_match('ab', 'a|ab') => true
        regexp_extract('é x', '\S+') => 'é'
        regexp_extract('abc', '(x)?b', 1) => ''
        regexp_extract('abc', 'b', -1) => ''
        regexp_extract_all('ab', '(a)|b', 1) => ["a",null]
        regexp_replace('abab', '(a)', '[\1]$1\\') => '[a]$1\bab'
        regexp_replace('éa', '', '-', 'g') => '-é-a-'
        regex_replace('a1 b2 c3', '\d', '\$$0', 3, 0) => 'a1 b$2 c$3'
        "#,
    );
}

#[test]
fn times() {
    check(
        "
        date_trunc('week', TIMESTAMP'2026-03-01 10:00') => 2026-02-23T00:00:00Z
        date_trunc('quarter', TIMESTAMP'2026-06-30 10:00') => 2026-04-01T00:00:00Z
        date_trunc('decade', TIMESTAMP'2026-06-30 10:00') => 2020-01-01T00:00:00Z
        date_trunc('second', TIMESTAMP'1969-12-31 23:59:59.5') => 1969-12-31T23:59:59Z
        date_trunc('year', TIMESTAMP'1677-12-01') => !outside the years
        date_trunc('dow', TIMESTAMP'2026-03-01') => !not a length of time
        date_trunc_end('month', TIMESTAMP'2026-12-01') => 2027-01-01T00:00:00Z
        time_bucket(INTERVAL'0s', TIMESTAMP'2026-03-01') => !cannot be
        date_part('ms', TIMESTAMP'2026-03-01 10:00:07.5') => 7500
        date_part('epoch', INTERVAL'1 year 1 month') => 34149600.0
        date_part('isoyear', DATE'2027-01-01') => 2026
        date_part('hour', '2026-03-01T10:00:00Z') => 10
        date_diff('week', TIMESTAMP'2026-03-01', TIMESTAMP'2026-03-02') => 0
        date_diff('ns', TIMESTAMP'1700-01-01', TIMESTAMP'2200-01-01') => !too far apart
        date_sub('month', TIMESTAMP'2026-01-31', TIMESTAMP'2026-02-28') => 1
        date_sub('year', TIMESTAMP'2026-03-01', TIMESTAMP'2024-03-02') => -1
        epoch_ms(TIMESTAMP'1970-01-01 00:00:01.5') => 1500
        make_date(2026, 2, 29) => !there is no
        strftime(TIMESTAMP'2026-03-01 00:00:07.5', '%c|%f|%g|%z|%e|%j|%U|%W|%V|%u|%I%p') => '2026-03-01 00:00:07|500000|500|+00| 1|060|09|08|09|7|12AM'
        strptime('2026-060 5.12 +0100', '%Y-%j %S.%f %z') => 2026-02-28T23:00:05.120Z
        strptime('Mar  1', '%b %d') => 2026-03-01T00:00:00Z
        strptime('1772359200', '%s') => 2026-03-01T10:00:00Z
        strptime('2026-366', '%Y-%j') => !is not a time like
        char_to_timestamp('yyyyMMddHHmmssSSS', '20260301100000123') => 2026-03-01T10:00:00.123Z
        ",
    );
}

#[test]
fn times_follow_the_zone() {
    let berlin = "
        date_trunc('day', TIMESTAMP'2026-03-29 12:00') => 2026-03-28T23:00:00Z
        date_trunc_end('day', TIMESTAMP'2026-03-29 12:00') => 2026-03-29T22:00:00Z
        date_trunc('hour', TIMESTAMP'2026-10-25 02:30+01:00') => 2026-10-25T01:00:00Z
        date_diff('hour', TIMESTAMP'2026-03-29', TIMESTAMP'2026-03-30') => 23
        time_bucket_end(INTERVAL'1 day', TIMESTAMP'2026-10-25 12:00') => 2026-10-25T23:00:00Z
        add(TIMESTAMP'2026-03-01 12:00', INTERVAL'1 month') => 2026-04-01T10:00:00Z
        add(TIMESTAMP'2026-03-28 12:00', INTERVAL'1 day') => 2026-03-29T11:00:00Z
        to_date('2026-02-28T23:30:00Z') => 2026-03-01
        timestamp_to_char('HH z XXX', TIMESTAMP'2026-07-01 10:00Z') => '12 CEST +02:00'
    ";
    check_in("Europe/Berlin", CastMode::Strict, berlin);
    let kolkata = "
        date_trunc('hour', TIMESTAMP'2026-03-01 10:10Z') => 2026-03-01T09:30:00Z
        time_bucket(INTERVAL'1 hour', TIMESTAMP'2026-03-01 10:10Z') => 2026-03-01T10:00:00Z
        to_timestamp('2026-03-01 15:30:00 IST') => 2026-03-01T10:00:00Z
    ";
    check_in("Asia/Kolkata", CastMode::Strict, kolkata);
}

#[test]
fn json() {
    check(
        r#"
        member(JSON'{"a":1,"a":"x\u00e9"}', 'a') => 'xé'
        member(JSON'{"Ab":1e2}', 'ab') => 100.0
        member(JSON'{"Ab":1,"AB":2}', 'ab') => NULL
        member('{"a":[1,2],"b":NaN}', 'a') => [1,2]
        member(JSON'[1,2]', 1) => 1
        member(JSON'[1,2]', -1) => 2
        member(JSON'[1,2]', 0) => NULL
        member(JSON'[1,2]', -9223372036854775808) => NULL
        member('{"a":1} and more', 'a') => NULL
        json_extract('{"a":null}', 'a') => null
        json_extract_string('{"a":null}', 'a') => NULL
        json_extract_string('{"a":1.10}', 'a') => '1.10'
        json_extract('{"a.b":[1,2]}', '$."a.b"[#-1]') => 2
        json_extract('{"a":[{"b":1},{},{"b":2}]}', '$.a[*].b') => [1,2]
        json_extract('{"a/":[1,2]}', '/a~1/0') => 1
        json_extract('{}', '$.a[') => !not a JSON path
        json_keys('[1]') => []
        json_object('a"', NaN, 'b', DATE'2026-03-01') => {"a\"":"NaN","b":"2026-03-01"}
        json_object('a') => !needs a value
        "#,
    );
}

#[test]
fn networks_and_places() {
    check(
        "
        url_host('http://me:p@ss@[::1]:80/a') => '::1'
        url_host('/go?to=http://example.com') => NULL
        url_path('/go?to=http://example.com') => '/go'
        url_port('example.com:99999') => NULL
        url_parameter('a=1&b&%63=%zz', 'c') => '%zz'
        url_parameter('/p?a=1&b', 'b') => ''
        cidr_contains('0.0.0.0/0', '::ffff:192.0.2.1') => true
        cidr_contains('0.0.0.0/0', '::1') => false
        cidr_contains('192.0.2.9/24', '192.0.2.1:443') => true
        cidr_contains('192.0.2.0/24', 'example.com') => NULL
        ip_network('2001:db8:1:2::3', 24, 48) => '2001:db8:1::/48'
        geohash(57.64911, 10.40744, 11) => 'u4pruydqqvj'
        geohash(91, 0) => NULL
        geohash_latitude('ezs42') => 42.60498046875
        geohash_longitude('a') => NULL
        ",
    );
}

#[test]
fn logs() {
    check(
        r#"
        log_level('ERR') => 'error'
        log_level('[W]') => 'warn'
        log_level('trace3') => 'trace'
        log_level(50) => 'error'
        log_level('6') => 'info'
        log_level('purple') => NULL
        regex_log_parse('x', '(\d)') => NULL
        regex_log_parse('7', '(?<n>\d)(x)?') => {"COLUMN1":"7","n":"7","COLUMN2":null}
        w3c_log_parse('h - u [t +0] "GET \"/" 200 5 "more"', 'COMMON') => {"COLUMN1":"h","COLUMN2":"-","COLUMN3":"u","COLUMN4":"[t +0]","COLUMN5":"GET \\\"/","COLUMN6":"200","COLUMN7":"5"}
        w3c_log_parse('a b', 'AGENT') => {"COLUMN1":"a b"}
        w3c_log_parse('a', 'RARE') => !not a log format
        sys_log_parse('Mar  1 10:00:00 a: b') => {"COLUMN1":"2026-03-01T10:00:00Z","COLUMN2":"a: b"}
        variable_column_log_parse('"a,b",c\,d,', '4', ',', '\', '"') => {"COLUMN1":"a,b","COLUMN2":"c,d","COLUMN3":"","COLUMN4":null}
        variable_column_log_parse('"a""b"', '1', ',', '"', '"') => {"COLUMN1":"a\"b"}
        variable_column_log_parse('x', 'n TYPE DECIMAL(4, 2)', ',') => !is not a number
        fixed_column_log_parse('é12', 'start TYPE INT START 1, b TYPE CHAR(1) START 5') => {"start":12,"b":null}
        "#,
    );
}
