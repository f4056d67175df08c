//! The functions behind operators and casts.

use weir_ir::{CastMode, Parameter, Type};

use super::{check, check_in};
use crate::function::{check_argument, check_literal};
use crate::time::Calendar;

#[test]
fn arithmetic() {
    check(
        "
        add(9223372036854775807, 1) => !out of range
        subtract(0, -9223372036854775808) => !out of range
        remainder(-9223372036854775808, -1) => 0
        remainder(-7, 2) => -1
        remainder(DECIMAL'7.5', 2) => 1.5
        remainder(1.5, 0) => NULL
        divide(7, 2) => 3.5
        divide(1, DECIMAL'0.00') => NULL
        add(DECIMAL'0.10', DECIMAL'0.2') => 0.30
        add(DECIMAL'0.5', 0.25) => 0.75
        multiply(DECIMAL'1.5', 9223372036854775807) => 13835058055282163710.5
        subtract(DECIMAL'20000000000000000001', DECIMAL'20000000000000000000') => 1
        multiply(DECIMAL'1e19', DECIMAL'1e19') => !out of range
        add(true, 1) => !has no meaning
        add(TIMESTAMP'2024-01-31 10:00', INTERVAL'1 month 1 hour') => 2024-02-29T11:00:00Z
        add(TIMESTAMP'2262-01-01', INTERVAL'1 year') => !out of range
        subtract(TIMESTAMP'2026-03-01', TIMESTAMP'2026-03-02 00:00:01') => -1 day -00:00:01
        subtract(TIMESTAMP'2200-01-01', TIMESTAMP'1700-01-01') => !out of range
        subtract(DATE'2026-03-01', 1) => 2026-02-28
        subtract(DATE'2026-03-01', DATE'2025-03-01') => 365
        multiply(1.5, INTERVAL'1 month') => 1 month 15 days
        multiply(INTERVAL'1s', 0.1) => 00:00:00.1
        divide(INTERVAL'2s', -3) => -00:00:00.666666667
        divide(INTERVAL'2s', 0) => NULL
        ",
    );
}

#[test]
fn comparisons() {
    check(
        "
        compare('10', 9) => 1
        compare('010', 10) => 1
        compare('0.10', DECIMAL'0.1') => 0
        compare(9007199254740993, 9007199254740992.0) => 1
        compare('2026-03-01T11:00:00+01:00', TIMESTAMP'2026-03-01 10:00') => 0
        compare(DATE'2026-03-01', TIMESTAMP'2026-03-01 10:00') => -1
        compare(true, 'TRUE') => 0
        compare(JSON'12', 12) => 0
        order('10', 11) => 1
        greatest(1, NULL, 2.5) => 2.5
        least(NULL) => NULL
        group_key(-0.0) => 0
        group_key(9223372036854775808.0) => 9.223372036854776e+18
        group_key(DECIMAL'2.00') => 2
        group_key(DECIMAL'2.50') => 2.5
        group_key(DECIMAL'10000000000000000000') => 10000000000000000000
        ",
    );
}

#[test]
fn casts() {
    check(
        r#"
        to_bigint(' +010 ') => 10
        to_bigint('1e5') => 100000
        to_bigint('2.5') => 3
        to_bigint(2.5) => 2
        to_bigint('0x1F') => 31
        to_bigint('n/a') => NULL
        to_bigint(9223372036854775808.0) => !does not fit BIGINT
        to_bigint('abc') => !'abc' is not a BIGINT
        to_bigint(JSON'"7"') => 7
        to_double('.5') => 0.5
        to_double('1e999') => !is not a DOUBLE
        to_number('-020000000000000000001') => -20000000000000000001
        to_number('1.50') => 1.5
        to_number(DATE'2026-03-01') => !is not a number
        to_decimal(1.005, 10, 2) => 1.01
        to_decimal(7, 3, 2) => 7.00
        to_decimal('9.995', 3, 2) => !does not fit DECIMAL(3, 2)
        to_boolean('Yes') => true
        to_varchar(1e20) => '1e+20'
        to_timestamp(1772359200) => 2026-03-01T10:00:00Z
        to_timestamp('1772359200123') => 2026-03-01T10:00:00.123Z
        to_timestamp(1772359200123456) => 2026-03-01T10:00:00.123456Z
        to_timestamp(1772359200123456789) => 2026-03-01T10:00:00.123456789Z
        to_timestamp(1772359200.123) => 2026-03-01T10:00:00.123Z
        to_timestamp('1772359200.123456789') => 2026-03-01T10:00:00.123456789Z
        to_timestamp(1e300) => !is not a TIMESTAMP
        to_timestamp(DATE'9999-12-31') => !is not a TIMESTAMP
        to_date('9999-12-31') => 9999-12-31
        to_date(20260301) => 2026-03-01
        to_interval('1h30m') => 01:30:00
        to_interval('-1h30m') => -01:30:00
        to_interval('1.5 days ago') => -1 day -12:00:00
        to_interval('1 year 2 months -3 days -04:05:06.5') => 1 year 2 months -3 days -04:05:06.5
        to_interval('P1M2DT3M') => 1 month 2 days 00:03:00
        to_interval('250µs') => 00:00:00.00025
        to_interval('5') => !is not an INTERVAL
        to_interval('300000 days') => !is not an INTERVAL
        to_json(' [1, NaN] ') => [1, "NaN"]
        to_json('oops') => !is not JSON
        infer_number('N/A') => NULL
        infer_number('010') => '010'
        infer_timestamp('2026-03-01') => '2026-03-01'
        "#,
    );
}

#[test]
fn a_declared_type_loses_nothing() {
    let cases = r#"
        to_bigint('2.0') => 2
        to_bigint('2.5') => !does not fit
        to_bigint(2.5) => !does not fit
        to_bigint('') => NULL
        to_bigint('N/A') => !is not a BIGINT
        to_decimal(DECIMAL'1.500', 10, 2) => 1.50
        to_decimal(DECIMAL'1.505', 10, 2) => !does not fit
        to_boolean(2) => !is not a BOOLEAN
        to_json('word') => "word"
        to_json('{oops') => !is not JSON
    "#;
    check_in("UTC", CastMode::Declared, cases);
}

#[test]
fn like() {
    check(
        r"
        like('timeout', '%me%') => true
        like('aba', 'ab%ba') => false
        like('a-b-c', 'a%b%%c') => true
        like('', '%') => true
        like('', '') => true
        like('é.', '_.') => true
        like('éx', '_.') => false
        like('a\b', 'a\b') => true
        like('50%', '%!%', '!') => true
        like('50', '%!%', '!') => false
        like('a', 'a!', '!') => !ends with its escape
        ilike('CAFÉ', '%fé') => true
        ilike('CAFÉS', '%fé') => false
        ilike('', '%') => true
        similar_to('ab12', '(ab|cd)[0-9]{1,2}') => true
        similar_to('xcd', '%ab|cd') => false
        similar_to('abc', 'a.c') => false
        ",
    );
}

#[test]
fn literals_are_checked() {
    let calendar = Calendar::default();
    for (text, ty, is_good) in [
        ("2026-03-01", Type::Timestamp, true),
        ("1772359200", Type::Timestamp, true),
        ("2026", Type::Timestamp, false),
        ("2026-02-30", Type::Date, false),
        ("soon", Type::Interval, false),
    ] {
        let checked = check_literal(text, ty, &calendar);
        assert_eq!(checked.is_ok(), is_good, "{text}");
    }
    for (good, bad, parameter) in [
        (r"[\w-]+", "(", Parameter::Regex),
        ("Minutes", "fortnight", Parameter::Unit),
        ("%F", "%Q", Parameter::TimeFormat),
        ("yyyy'T'", "yyyyT", Parameter::TimePattern),
        ("+05:30", "IST", Parameter::Zone),
        ("::/0", "10.0.0.0/33", Parameter::Network),
    ] {
        assert_eq!(check_argument(good, parameter), Ok(()));
        assert!(check_argument(bad, parameter).is_err(), "{bad}");
    }
}
