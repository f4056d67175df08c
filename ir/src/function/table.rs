//! The table of scalar functions. The runtime implements each variant.

use serde::{Deserialize, Serialize};

use super::{Definition, Nulls, Parameter, Returns, Section};
use crate::Type;

macro_rules! returns {
    (First) => {
        Returns::First
    };
    (Common) => {
        Returns::Common
    };
    ($ty:ident) => {
        Returns::Type(Type::$ty)
    };
}

/// An entry reads `Variant [names] (parameters) -> result, { other fields } summary, call => result;`.
macro_rules! functions {
    ($($section:ident {$(
        $variant:ident [$($name:literal),+] ($($parameter:ident: $kind:ident),*) -> $returns:ident,
        $({$($field:ident: $value:expr),+})? $summary:literal $(, $call:literal => $result:literal)?;
    )+})+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[repr(u16)]
        pub enum Function {
            $($(#[doc = $summary] $variant,)+)+
        }

        impl Function {
            /// Every function, at the index of its discriminant.
            pub const ALL: &[Self] = &[$($(Self::$variant,)+)+];

            pub fn definition(self) -> &'static Definition {
                static TABLE: &[Definition] = &[$($(Definition {
                    $($($field: $value,)+)?
                    ..Definition {
                        names: &[$($name),+],
                        section: Section::$section,
                        parameters: &[$((stringify!($parameter), Parameter::$kind)),*],
                        optional: 0,
                        variadic: false,
                        returns: returns!($returns),
                        nulls: Nulls::Propagate,
                        summary: $summary,
                        example: (concat!($($call)?), concat!($($result)?)),
                    }
                },)+)+];
                &TABLE[self as usize]
            }
        }
    };
}

functions! {
    Internal {
        Add ["add"] (a: Any, b: Any) -> Any, "`+`, for the kinds that are not emitted inline.";
        Subtract ["subtract"] (a: Any, b: Any) -> Any, "`-`, likewise.";
        Multiply ["multiply"] (a: Any, b: Any) -> Any, "`*`, likewise.";
        Divide ["divide"] (a: Any, b: Any) -> Any, "`/`, likewise.";
        Remainder ["remainder"] (a: Any, b: Any) -> Any, "`%`, likewise.";
        Compare ["compare"] (a: Any, b: Any) -> BigInt, "-1, 0 or 1, as comparison operators see it.";
        Order ["order"] (a: Any, b: Any) -> BigInt, "-1, 0 or 1, in the total order of sorting.";
        GroupKey ["group_key"] (x: Any) -> Any, "The one spelling of all the numbers equal to `x`.";
        JoinKey ["join_key"] (x: Any) -> Any, "The number that text spells. Any other value is unchanged.";
        Ensure ["ensure"] (condition: Boolean, reason: Text) -> Boolean,
            "True, or else the row is rejected for `reason`.";
        KeyHash ["key_hash"] (x: Any) -> BigInt, { optional: 1, variadic: true, nulls: Nulls::Accept }
            "The hash of canonical keys, as tables use it. It is always emitted inline.";
        Arrival ["arrival"] (file: Text) -> Timestamp,
            "The wall clock. The argument only ties the call to its row.";
        ToBoolean ["to_boolean"] (x: Any) -> Boolean, "A cast.";
        ToBigInt ["to_bigint"] (x: Any) -> BigInt, "A cast.";
        ToDouble ["to_double"] (x: Any) -> Double, "A cast.";
        ToDecimal ["to_decimal"] (x: Any, precision: Integer, scale: Integer) -> Number, "A cast.";
        ToNumber ["to_number"] (x: Any) -> Number, "A cast.";
        ToVarchar ["to_varchar"] (x: Any) -> Varchar, "A cast.";
        ToTimestamp ["to_timestamp"] (x: Any) -> Timestamp, "A cast.";
        ToDate ["to_date"] (x: Any) -> Date, "A cast.";
        ToInterval ["to_interval"] (x: Any) -> Interval, "A cast.";
        ToJson ["to_json"] (x: Any) -> Json, "A cast.";
        InferTimestamp ["infer_timestamp"] (x: Any) -> Any,
            "The timestamp that text spells. Any other value is unchanged.";
        InferNumber ["infer_number"] (x: Any) -> Any,
            "The number that text spells, and NULL for `N/A` and its like. Any other value is unchanged.";
        DateTruncEnd ["date_trunc_end"] (unit: Unit, time: Timestamp) -> Timestamp,
            "The end of the period that `date_trunc` gives the start of.";
        TimeBucketEnd ["time_bucket_end"] (width: Interval, time: Timestamp) -> Timestamp,
            "The end of the period that `time_bucket` gives the start of.";
        Append ["append"] (a: Text, b: Text) -> Varchar, { variadic: true } "`||`.";
        Like ["like"] (text: Text, pattern: Text, escape: Text) -> Boolean, { optional: 1 } "`LIKE`.";
        ILike ["ilike"] (text: Text, pattern: Text, escape: Text) -> Boolean, { optional: 1 } "`ILIKE`.";
        SimilarTo ["similar_to"] (text: Text, pattern: Text, escape: Text) -> Boolean, { optional: 1 }
            "`SIMILAR TO`.";
        Member ["member"] (json: Json, key: Any) -> Any,
            "`json.key` and `json[n]`, from 1 or backwards from -1, as an inferred value.";
        LogLevel ["log_level"] (level: Any) -> Varchar,
            "`trace` to `fatal`, for any logger's word or number; otherwise NULL.";
    }
    General {
        Greatest ["greatest"] (x: Any) -> Common, { variadic: true, nulls: Nulls::Accept }
            "The largest argument that is not NULL.", "greatest(3, NULL, 7)" => "7";
        Least ["least"] (x: Any) -> Common, { variadic: true, nulls: Nulls::Accept }
            "The smallest argument that is not NULL.", "least(3, NULL, 7)" => "3";
        TypeOf ["typeof"] (x: Any) -> Varchar, { nulls: Nulls::Accept }
            "The type of this one value, which in an inferred column can differ from row to row.",
            "typeof(1.5)" => "DOUBLE";
    }
    Number {
        Abs ["abs"] (x: Number) -> First, "The absolute value.", "abs(-4)" => "4";
        Floor ["floor"] (x: Number) -> Number, "Rounds down.", "floor(-2.5)" => "-3.0";
        Ceil ["ceil", "ceiling"] (x: Number) -> Number, "Rounds up.", "ceil(2.1)" => "3.0";
        Power ["power", "pow"] (x: Double, y: Double) -> Double, "`x` to the power `y`.", "power(2, 10)" => "1024.0";
        Round ["round"] (x: Number, places: Integer) -> Number, { optional: 1 }
            "Rounds to so many places, or to none. Halves go away from zero.", "round(3.14159, 2)" => "3.14";
        Trunc ["trunc", "truncate"] (x: Number, places: Integer) -> Number, { optional: 1 }
            "Rounds toward zero.", "trunc(1299, -2)" => "1200";
        Sign ["sign"] (x: Number) -> BigInt, "-1, 0 or 1.", "sign(-7)" => "-1";
        Sqrt ["sqrt"] (x: Double) -> Double, "The square root.", "sqrt(16)" => "4.0";
        Cbrt ["cbrt"] (x: Double) -> Double, "The cube root.", "cbrt(8)" => "2.0";
        Exp ["exp"] (x: Double) -> Double, "e to the power `x`.", "exp(0)" => "1.0";
        Ln ["ln"] (x: Double) -> Double, "The natural logarithm.", "ln(1)" => "0.0";
        Log10 ["log10"] (x: Double) -> Double, "The logarithm to base 10.", "log10(1000)" => "3.0";
        Log2 ["log2"] (x: Double) -> Double, "The logarithm to base 2.", "log2(1024)" => "10.0";
        Log ["log"] (a: Double, b: Double) -> Double, { optional: 1 }
            "The logarithm of `a` to base 10, or of `b` to base `a`.", "log(2, 4)" => "2.0";
        Sin ["sin"] (x: Double) -> Double, "The sine of `x` radians.", "sin(0)" => "0.0";
        Cos ["cos"] (x: Double) -> Double, "The cosine.", "cos(0)" => "1.0";
        Tan ["tan"] (x: Double) -> Double, "The tangent.", "tan(0)" => "0.0";
        Asin ["asin"] (x: Double) -> Double, "The inverse sine, in radians.", "asin(0)" => "0.0";
        Acos ["acos"] (x: Double) -> Double, "The inverse cosine.", "acos(1)" => "0.0";
        Atan ["atan"] (x: Double) -> Double, "The inverse tangent.", "atan(0)" => "0.0";
        Atan2 ["atan2"] (y: Double, x: Double) -> Double,
            "The angle of the point (`x`, `y`).", "atan2(0, 1)" => "0.0";
        Degrees ["degrees"] (x: Double) -> Double, "Radians as degrees.", "degrees(pi())" => "180.0";
        Radians ["radians"] (x: Double) -> Double, "Degrees as radians.", "radians(180)" => "3.141592653589793";
        Pi ["pi"] () -> Double, "The constant.", "pi()" => "3.141592653589793";
        IsNan ["isnan"] (x: Double) -> Boolean, "Whether `x` is NaN.", "isnan(sqrt(-1))" => "true";
        IsInf ["isinf"] (x: Double) -> Boolean, "Whether `x` is an infinity.", "isinf(ln(0))" => "true";
        IsFinite ["isfinite"] (x: Double) -> Boolean, "Whether `x` is neither.", "isfinite(1)" => "true";
        Quotient ["div"] (a: Number, b: Number) -> BigInt,
            "The whole part of `a / b`, also written `a // b`.", "div(404, 100)" => "4";
        BitAnd ["bitand"] (a: Integer, b: Integer) -> BigInt, "The bits set in both.", "bitand(6, 3)" => "2";
        BitOr ["bitor"] (a: Integer, b: Integer) -> BigInt, "The bits set in either.", "bitor(6, 3)" => "7";
        BitXor ["xor", "bitxor"] (a: Integer, b: Integer) -> BigInt,
            "The bits set in just one.", "xor(6, 3)" => "5";
        WidthBucket ["width_bucket"] (x: Double, low: Double, high: Double, count: Integer) -> BigInt,
            "Which of `count` equal buckets holds `x`, from 1. Below them is 0, and above is `count` + 1.",
            "width_bucket(250, 0, 1000, 10)" => "3";
    }
    Text {
        Length ["length", "char_length", "character_length", "len"] (text: Text) -> BigInt,
            "The number of characters.", "length('café')" => "4";
        Upper ["upper", "ucase"] (text: Text) -> Varchar, "In upper case.", "upper('café')" => "CAFÉ";
        Lower ["lower", "lcase"] (text: Text) -> Varchar, "In lower case.", "lower('GET')" => "get";
        Contains ["contains"] (text: Text, part: Text) -> Boolean,
            "Whether `part` occurs in `text`.", "contains('timeout', 'me')" => "true";
        StartsWith ["starts_with", "prefix"] (text: Text, start: Text) -> Boolean,
            "Whether `text` begins with `start`.", "starts_with('/api/v2', '/api')" => "true";
        EndsWith ["ends_with", "suffix"] (text: Text, end: Text) -> Boolean,
            "Whether `text` finishes with `end`.", "ends_with('app.js', '.css')" => "false";
        Position ["strpos", "instr"] (text: Text, part: Text) -> BigInt,
            "Where `part` first occurs, from 1, or 0. Also `POSITION(part IN text)`.", "strpos('a=b', '=')" => "2";
        Substring ["substring", "substr"] (text: Text, start: Integer, length: Integer) -> Varchar, { optional: 1 }
            "The characters from `start`, counted from 1 or backwards from -1.", "substring('timeout', 5, 3)" => "out";
        Trim ["trim", "btrim"] (text: Text, characters: Text) -> Varchar, { optional: 1 }
            "Without the given characters, or spaces, at either end.", "trim('[ok]', '[]')" => "ok";
        TrimStart ["ltrim"] (text: Text, characters: Text) -> Varchar, { optional: 1 }
            "Without the given characters, or spaces, at the start.", "ltrim('007', '0')" => "7";
        TrimEnd ["rtrim"] (text: Text, characters: Text) -> Varchar, { optional: 1 }
            "Without the given characters, or spaces, at the end.", "rtrim('/a/', '/')" => "/a";
        Overlay ["overlay"] (text: Text, new: Text, start: Integer, length: Integer) -> Varchar, { optional: 1 }
            "With `length` characters from `start` replaced by `new`.", "overlay('4111-1111', '****', 1)" => "****-1111";
        ByteLength ["strlen", "octet_length"] (text: Text) -> BigInt,
            "The number of bytes, in UTF-8.", "strlen('café')" => "5";
        InitCap ["initcap"] (text: Text) -> Varchar,
            "With a capital at the start of each word, and none elsewhere.", "initcap('nOT found')" => "Not Found";
        Left ["left", "sleft"] (text: Text, count: Integer) -> Varchar,
            "The first `count` characters; if it is negative, all but the last so many.",
            "left('timeout', 4)" => "time";
        Right ["right", "sright"] (text: Text, count: Integer) -> Varchar,
            "The last `count` characters; if it is negative, all but the first so many.",
            "right('timeout', 3)" => "out";
        PadStart ["lpad"] (text: Text, length: Integer, fill: Text) -> Varchar, { optional: 1 }
            "Cut to `length`, or filled to it at the start.", "lpad('7', 3, '0')" => "007";
        PadEnd ["rpad"] (text: Text, length: Integer, fill: Text) -> Varchar, { optional: 1 }
            "Cut to `length`, or filled to it at the end.", "rpad('ok', 4, '.')" => "ok..";
        Concat ["concat"] (text: Text) -> Varchar, { variadic: true, nulls: Nulls::Accept }
            "Joined, leaving out NULLs. With `||`, a NULL makes the whole NULL.", "concat('a', NULL, 1)" => "a1";
        ConcatWith ["concat_ws"] (separator: Text, text: Text) -> Varchar, { variadic: true, nulls: Nulls::Accept }
            "The same, with a separator.", "concat_ws(':', 'db', NULL, 5432)" => "db:5432";
        Replace ["replace"] (text: Text, old: Text, new: Text) -> Varchar,
            "With `new` for every `old`.", "replace('a.b.c', '.', '/')" => "a/b/c";
        Translate ["translate"] (text: Text, old: Text, new: Text) -> Varchar,
            "With each character of `old` changed to that at the same place in `new`, or dropped.",
            "translate('1.234,5', ',.', '.')" => "1234.5";
        Repeat ["repeat"] (text: Text, count: Integer) -> Varchar,
            "So many copies.", "repeat('ab', 3)" => "ababab";
        Reverse ["reverse"] (text: Text) -> Varchar, "The characters backwards.", "reverse('abc')" => "cba";
        SplitPart ["split_part"] (text: Text, separator: Text, place: Integer) -> Varchar,
            "One part, from 1 or backwards from -1. Empty if there is none.",
            "split_part('/api/v2/users', '/', 3)" => "v2";
        Split ["string_split", "str_split", "split", "string_to_array"] (text: Text, separator: Text) -> Json,
            "An array of the parts.", "string_split('a,b', ',')" => "[\"a\",\"b\"]";
        CodePoint ["ascii", "unicode", "ord"] (text: Text) -> BigInt,
            "The code point of the first character, or 0.", "ascii('A')" => "65";
        Character ["chr"] (code: Integer) -> Varchar, "The character with that code point.", "chr(233)" => "é";
        Levenshtein ["levenshtein", "editdist3"] (a: Text, b: Text) -> BigInt,
            "The fewest one-character edits from `a` to `b`.", "levenshtein('admin', 'adnim')" => "2";
        FileName ["parse_filename"] (path: Text) -> Varchar,
            "What follows the last slash or backslash.", "parse_filename('/var/log/app.log')" => "app.log";
        Directory ["parse_dirpath"] (path: Text) -> Varchar,
            "What precedes it.", "parse_dirpath('/var/log/app.log')" => "/var/log";
        Printf ["printf"] (format: Text, x: Any) -> Varchar, { optional: 1, variadic: true }
            "Fills in `%s`, `%d`, `%f`, `%e`, `%x` and `%o`, with a width, a precision and the flags `-+0,`.",
            "printf('%,d rows in %.1f s', 12500, 0.26)" => "12,500 rows in 0.3 s";
        FormatBytes ["format_bytes", "formatreadablesize"] (bytes: Double) -> Varchar,
            "A size in binary units.", "format_bytes(1536)" => "1.5 KiB";
        Bar ["bar"] (x: Double, low: Double, high: Double, width: Integer) -> Varchar, { optional: 1 }
            "A bar that is `width` characters long, or 80, when `x` is `high`.", "bar(35, 0, 100, 10)" => "███▌";
    }
    Encoding {
        Md5 ["md5"] (text: Text) -> Varchar,
            "The MD5 digest, in hexadecimal.", "substring(md5('weir'), 1, 12)" => "57c6838eabf4";
        Sha1 ["sha1"] (text: Text) -> Varchar,
            "The SHA-1 digest, in hexadecimal.", "substring(sha1('weir'), 1, 12)" => "73359e52b959";
        Sha256 ["sha256"] (text: Text) -> Varchar,
            "The SHA-256 digest, in hexadecimal.", "substring(sha256('weir'), 1, 12)" => "9e1bd4e58bdc";
        Hash ["hash"] (text: Text) -> BigInt,
            "A number from 0 up that is the same in every run, for sampling and sharding.",
            "hash('weir') % 100" => "15";
        ToHex ["hex", "to_hex"] (x: Any) -> Varchar,
            "An integer, or the bytes of a text, in hexadecimal.", "hex(255)" => "FF";
        FromHex ["unhex", "from_hex"] (digits: Text) -> Varchar,
            "The text that the digits spell, or NULL.", "unhex('6F6B')" => "ok";
        ToBase64 ["to_base64", "base64"] (text: Text) -> Varchar, "In Base64.", "to_base64('ok')" => "b2s=";
        FromBase64 ["from_base64"] (encoded: Text) -> Varchar,
            "The text that either alphabet spells, padded or not, or NULL.", "from_base64('b2s')" => "ok";
    }
    Regex {
        RegexpMatches ["regexp_matches", "regexp_like"] (text: Text, pattern: Regex, flags: Text) -> Boolean, { optional: 1 }
            "Whether the pattern matches somewhere. Also `text ~ pattern`.", "regexp_matches('err 42', '\\d+')" => "true";
        RegexpFullMatch ["regexp_full_match"] (text: Text, pattern: Regex, flags: Text) -> Boolean, { optional: 1 }
            "Whether the pattern matches all of the text.", "regexp_full_match('err 42', '\\d+')" => "false";
        RegexpCount ["regexp_count"] (text: Text, pattern: Regex, flags: Text) -> BigInt, { optional: 1 }
            "The number of matches.", "regexp_count('1 22 333', '\\d+')" => "3";
        RegexpExtract ["regexp_extract"] (text: Text, pattern: Regex, group: Integer, flags: Text) -> Varchar, { optional: 2 }
            "The first match, or one group of it. Empty if there is none.",
            "regexp_extract('took 42ms', '(\\d+)ms', 1)" => "42";
        RegexpExtractAll ["regexp_extract_all"] (text: Text, pattern: Regex, group: Integer, flags: Text) -> Json, { optional: 2 }
            "An array of every match, or of one group of each.",
            "regexp_extract_all('1 22', '\\d+')" => "[\"1\",\"22\"]";
        RegexpReplace ["regexp_replace"] (text: Text, pattern: Regex, new: Text, flags: Text) -> Varchar, { optional: 1 }
            "With `new` for the first match, or for all under the flag `g`. In it, `\\1` is a group.",
            "regexp_replace('/u/17/p/4', '\\d+', ':id', 'g')" => "/u/:id/p/:id";
        RegexReplace ["regex_replace"] (text: Text, pattern: Regex, new: Text, start: Integer, occurrence: Integer) -> Varchar, { optional: 2 }
            "SQLstream's: replaces one match from `start` on, or all if `occurrence` is 0. A group is `$1`.",
            "regex_replace('a1 b2', '(\\w)\\d', '$1', 1, 2)" => "a1 b";
        RegexpSplit ["regexp_split_to_array", "string_split_regex", "str_split_regex"] (text: Text, pattern: Regex, flags: Text) -> Json, { optional: 1 }
            "An array of the parts between matches.", "regexp_split_to_array('a, b', ', *')" => "[\"a\",\"b\"]";
        RegexpEscape ["regexp_escape"] (text: Text) -> Varchar,
            "A pattern that matches just that text.", "regexp_escape('1.5')" => "1\\.5";
    }
    Time {
        Now ["now", "current_timestamp", "localtimestamp", "current_row_timestamp"] () -> Timestamp,
            "When the run began.", "now() > TIMESTAMP '2020-01-01'" => "true";
        DateTrunc ["date_trunc", "datetrunc"] (unit: Unit, time: Timestamp) -> Timestamp,
            "The start of the unit that holds `time`, in the time zone. Also `FLOOR(time TO unit)`.",
            "date_trunc('hour', TIMESTAMP '2026-03-01 10:42:00')" => "2026-03-01T10:00:00Z";
        TimeBucket ["time_bucket"] (width: Interval, time: Timestamp) -> Timestamp,
            "Rounds down to a multiple of `width` from the epoch; whole days and months follow the time zone.",
            "time_bucket(INTERVAL '5' MINUTE, TIMESTAMP '2026-03-01 10:42:00')" => "2026-03-01T10:40:00Z";
        DatePart ["date_part", "datepart"] (unit: Unit, time: Any) -> Number,
            "One part of a timestamp, a date or an interval. Also `EXTRACT(unit FROM time)`.",
            "date_part('minute', TIMESTAMP '2026-03-01 10:42:00')" => "42";
        Today ["current_date", "today"] () -> Date,
            "The day on which the run began.", "today() > DATE '2020-01-01'" => "true";
        TimeOfDay ["current_time", "localtime"] () -> Interval,
            "The time of day at which the run began.", "current_time() < INTERVAL '1' DAY" => "true";
        Year ["year"] (time: Timestamp) -> BigInt, "The year.", "year(TIMESTAMP '2026-03-01 10:42:07')" => "2026";
        Quarter ["quarter"] (time: Timestamp) -> BigInt,
            "From 1 to 4.", "quarter(TIMESTAMP '2026-03-01 10:42:07')" => "1";
        Month ["month"] (time: Timestamp) -> BigInt,
            "From 1 to 12.", "month(TIMESTAMP '2026-03-01 10:42:07')" => "3";
        Week ["week", "weekofyear"] (time: Timestamp) -> BigInt,
            "The ISO week.", "week(TIMESTAMP '2026-03-01 10:42:07')" => "9";
        Day ["day", "dayofmonth"] (time: Timestamp) -> BigInt,
            "The day of the month.", "day(TIMESTAMP '2026-03-01 10:42:07')" => "1";
        DayOfWeek ["dayofweek", "weekday"] (time: Timestamp) -> BigInt,
            "From 0 for Sunday.", "dayofweek(TIMESTAMP '2026-03-01 10:42:07')" => "0";
        IsoDayOfWeek ["isodow"] (time: Timestamp) -> BigInt,
            "From 1 for Monday.", "isodow(TIMESTAMP '2026-03-01 10:42:07')" => "7";
        DayOfYear ["dayofyear"] (time: Timestamp) -> BigInt,
            "From 1 to 366.", "dayofyear(TIMESTAMP '2026-03-01 10:42:07')" => "60";
        Hour ["hour", "dhours"] (time: Timestamp) -> BigInt,
            "From 0 to 23.", "hour(TIMESTAMP '2026-03-01 10:42:07')" => "10";
        Minute ["minute", "dmins"] (time: Timestamp) -> BigInt,
            "From 0 to 59.", "minute(TIMESTAMP '2026-03-01 10:42:07')" => "42";
        Second ["second", "dsecs"] (time: Timestamp) -> BigInt,
            "From 0 to 59.", "second(TIMESTAMP '2026-03-01 10:42:07')" => "7";
        Millisecond ["millisecond"] (time: Timestamp) -> BigInt,
            "The milliseconds since the minute began.", "millisecond(TIMESTAMP '2026-03-01 10:42:07')" => "7000";
        Microsecond ["microsecond"] (time: Timestamp) -> BigInt,
            "The microseconds since the minute began.", "microsecond(TIMESTAMP '2026-03-01 10:42:07')" => "7000000";
        DayName ["dayname"] (time: Timestamp) -> Varchar,
            "The day of the week, in English.", "dayname(TIMESTAMP '2026-03-01 10:42:07')" => "Sunday";
        MonthName ["monthname"] (time: Timestamp) -> Varchar,
            "The month, in English.", "monthname(TIMESTAMP '2026-03-01 10:42:07')" => "March";
        LastDay ["last_day"] (time: Timestamp) -> Date,
            "The last day of the month.", "last_day(TIMESTAMP '2026-03-01 10:42:07')" => "2026-03-31";
        DateDiff ["date_diff", "datediff"] (unit: Unit, start: Timestamp, end: Timestamp) -> BigInt,
            "How many times a new unit begins between the two.",
            "date_diff('hour', TIMESTAMP '2026-03-01 10:59:00', TIMESTAMP '2026-03-01 11:01:00')" => "1";
        DateSub ["date_sub", "datesub", "timestampdiff"] (unit: Unit, start: Timestamp, end: Timestamp) -> BigInt,
            "How many whole units fit between the two.",
            "date_sub('hour', TIMESTAMP '2026-03-01 10:59:00', TIMESTAMP '2026-03-01 11:01:00')" => "0";
        DateAdd ["date_add"] (time: Timestamp, length: Interval) -> Timestamp,
            "`time + length`.", "date_add(TIMESTAMP '2026-01-31', INTERVAL '1' MONTH)" => "2026-02-28T00:00:00Z";
        MillisBetween ["tsdiff"] (a: Timestamp, b: Timestamp) -> BigInt,
            "`a - b`, in milliseconds.",
            "tsdiff(TIMESTAMP '2026-03-01 10:59:00', TIMESTAMP '2026-03-01 11:01:00')" => "-120000";
        EpochStart ["epoch"] () -> Timestamp, "The start of 1970, in UTC.", "epoch()" => "1970-01-01T00:00:00Z";
        Epoch ["epoch"] (time: Any) -> Double,
            "The seconds from then to a time, or in an interval.", "epoch(INTERVAL '2' MINUTE)" => "120.0";
        UnixTimestamp ["epoch_ms", "unix_timestamp"] (time: Timestamp) -> BigInt,
            "The milliseconds from the epoch.", "epoch_ms(TIMESTAMP '2026-03-01 10:42:07')" => "1772361727000";
        FromMillis ["epoch_ms", "make_timestamp_ms"] (count: Number) -> Timestamp,
            "The time so many milliseconds from the epoch.", "epoch_ms(1500)" => "1970-01-01T00:00:01.500Z";
        EpochMillis ["epoch_ms"] (x: Any) -> Any,
            "Whichever of those two suits the value, or the milliseconds in an interval.",
            "epoch_ms(INTERVAL '2' SECOND)" => "2000";
        EpochMicros ["epoch_us"] (time: Any) -> BigInt,
            "The microseconds from the epoch, or in an interval.", "epoch_us(INTERVAL '1' SECOND)" => "1000000";
        EpochNanos ["epoch_ns"] (time: Any) -> BigInt,
            "The nanoseconds from the epoch, or in an interval.", "epoch_ns(INTERVAL '1' SECOND)" => "1000000000";
        FromEpoch ["to_timestamp", "from_unixtime"] (x: Any) -> Timestamp,
            "The time that text spells, or a count from the epoch whose size tells its unit.",
            "to_timestamp(1772361727)" => "2026-03-01T10:42:07Z";
        FromMicros ["make_timestamp"] (count: Number) -> Timestamp,
            "So many microseconds from the epoch.", "make_timestamp(1500)" => "1970-01-01T00:00:00.001500Z";
        FromNanos ["make_timestamp_ns"] (count: Number) -> Timestamp,
            "So many nanoseconds from the epoch.", "make_timestamp_ns(1500)" => "1970-01-01T00:00:00.000001500Z";
        MakeTimestamp ["make_timestamp"] (year: Integer, month: Integer, day: Integer, hour: Integer, minute: Integer, second: Double) -> Timestamp,
            "The time with those parts.", "make_timestamp(2026, 3, 1, 10, 42, 7.5)" => "2026-03-01T10:42:07.500Z";
        MakeDate ["make_date"] (year: Integer, month: Integer, day: Integer) -> Date,
            "The date with those parts.", "make_date(2026, 3, 1)" => "2026-03-01";
        InZone ["timezone"] (zone: Zone, time: Timestamp) -> Timestamp,
            "`time`, moved so that its parts are those that a clock in `zone` shows.",
            "hour(timezone('Asia/Tokyo', TIMESTAMP '2026-03-01 10:42:07'))" => "19";
        Strftime ["strftime"] (time: Timestamp, format: TimeFormat) -> Varchar,
            "Written by a format.",
            "strftime(TIMESTAMP '2026-03-01 10:42:07', '%a %-d %b %H:%M')" => "Sun 1 Mar 10:42";
        Strptime ["strptime"] (text: Text, format: TimeFormat) -> Timestamp,
            "Read by a format. Text that does not fit rejects the row.",
            "strptime('03/01/26', '%m/%d/%y')" => "2026-03-01T00:00:00Z";
        TryStrptime ["try_strptime"] (text: Text, format: TimeFormat) -> Timestamp,
            "The same, but NULL if it does not fit.", "try_strptime('soon', '%F') IS NULL" => "true";
        CharToTimestamp ["char_to_timestamp"] (pattern: TimePattern, text: Text) -> Timestamp,
            "Read by a Java pattern.",
            "char_to_timestamp('dd.MM.yyyy HH:mm', '01.03.2026 10:42')" => "2026-03-01T10:42:00Z";
        CharToDate ["char_to_date"] (pattern: TimePattern, text: Text) -> Date,
            "The same, as a date.", "char_to_date('yyyyMMdd', '20260301')" => "2026-03-01";
        CharToTime ["char_to_time"] (pattern: TimePattern, text: Text) -> Interval,
            "The same, as a time of day.", "char_to_time('h:mm a', '1:30 PM')" => "13:30:00";
        TimestampToChar ["timestamp_to_char", "date_to_char"] (pattern: TimePattern, time: Timestamp) -> Varchar,
            "Written by a Java pattern.",
            "timestamp_to_char('d MMM yyyy', TIMESTAMP '2026-03-01 10:42:07')" => "1 Mar 2026";
        TimeToChar ["time_to_char"] (pattern: TimePattern, time: Any) -> Varchar,
            "The same, for a time of day too.", "time_to_char('h:mm a', INTERVAL '13' HOUR)" => "1:00 PM";
    }
    Json {
        JsonExtract ["json_extract"] (json: Json, path: Any) -> Json,
            "The JSON at a key, an index from 0, or a path such as `$.a[0]`. Also `json -> path`.",
            "json_extract('{\"a\":[1,2]}', '$.a')" => "[1,2]";
        JsonExtractString ["json_extract_string", "json_extract_path_text", "json_value"] (json: Json, path: Any) -> Varchar,
            "The same, as text. Also `json ->> path`.", "json_extract_string('{\"a\":\"x\"}', 'a')" => "x";
        JsonExists ["json_exists"] (json: Json, path: Any) -> Boolean,
            "Whether the path leads to anything.", "json_exists('{\"a\":[1,2]}', '$.a[2]')" => "false";
        JsonValid ["json_valid"] (text: Json) -> Boolean,
            "Whether the text is JSON.", "json_valid('{oops}')" => "false";
        JsonType ["json_type"] (json: Json, path: Any) -> Varchar, { optional: 1 }
            "`OBJECT`, `ARRAY`, `VARCHAR`, `BIGINT`, `DOUBLE`, `BOOLEAN` or `NULL`.",
            "json_type('{\"a\":[1,2]}', 'a')" => "ARRAY";
        JsonKeys ["json_keys"] (json: Json, path: Any) -> Json, { optional: 1 }
            "An array of an object's keys.", "json_keys('{\"a\":[1,2]}')" => "[\"a\"]";
        JsonArrayLength ["json_array_length", "array_length", "cardinality"] (json: Json, path: Any) -> BigInt, { optional: 1 }
            "The number of elements in an array, or 0 for anything else.",
            "json_array_length('{\"a\":[1,2]}', 'a')" => "2";
        Size ["length", "len"] (x: Any) -> BigInt,
            "The number of elements in an array. Any other value is measured as text.", "len(json_array(10, 20))" => "2";
        ListContains ["list_contains", "array_contains", "list_has", "array_has"] (array: Json, x: Any) -> Boolean,
            "Whether an element equals `x`.", "list_contains('[1,2]', 2)" => "true";
        ListToString ["array_to_string"] (array: Json, separator: Text) -> Varchar,
            "The elements that are not null, joined.", "array_to_string('[1,2]', '-')" => "1-2";
        JsonQuote ["to_json", "json_quote"] (x: Any) -> Json,
            "The value as JSON. Text becomes a string; `CAST(text AS JSON)` parses it.",
            "to_json('ok')" => "\"ok\"";
        JsonArray ["json_array", "list_value"] (x: Any) -> Json, { optional: 1, variadic: true, nulls: Nulls::Accept }
            "An array of the arguments.", "json_array(1, 'a', NULL)" => "[1,\"a\",null]";
        JsonObject ["json_object"] (key: Any, value: Any) -> Json, { optional: 2, variadic: true, nulls: Nulls::Accept }
            "An object of keys and values in turn.", "json_object('id', 7)" => "{\"id\":7}";
    }
    Network {
        UrlScheme ["url_scheme", "url_extract_protocol"] (url: Text) -> Varchar,
            "What precedes `://`.", "url_scheme('https://example.com:8443/a/b?q=x+y#top')" => "https";
        UrlHost ["url_host", "url_extract_host"] (url: Text) -> Varchar,
            "The host, without user or port.",
            "url_host('https://example.com:8443/a/b?q=x+y#top')" => "example.com";
        UrlPort ["url_port", "url_extract_port"] (url: Text) -> BigInt,
            "The port, if one is written.", "url_port('https://example.com:8443/a/b?q=x+y#top')" => "8443";
        UrlPath ["url_path", "url_extract_path"] (url: Text) -> Varchar,
            "The path, not decoded.", "url_path('https://example.com:8443/a/b?q=x+y#top')" => "/a/b";
        UrlQuery ["url_query", "url_extract_query"] (url: Text) -> Varchar,
            "What follows `?`, not decoded.", "url_query('https://example.com:8443/a/b?q=x+y#top')" => "q=x+y";
        UrlFragment ["url_fragment", "url_extract_fragment"] (url: Text) -> Varchar,
            "What follows `#`.", "url_fragment('https://example.com:8443/a/b?q=x+y#top')" => "top";
        UrlParameter ["url_parameter", "url_param", "url_extract_parameter"] (url: Text, name: Text) -> Varchar,
            "The first value of a parameter, decoded, from a URL or a bare query string.",
            "url_parameter('/find?q=x+y%21', 'q')" => "x y!";
        UrlEncode ["url_encode"] (text: Text) -> Varchar,
            "With `%` escapes for all but ASCII letters, digits and `-_.~`.", "url_encode('a b/c')" => "a%20b%2Fc";
        UrlDecode ["url_decode"] (text: Text) -> Varchar,
            "With `%` escapes decoded. A `+` stays.", "url_decode('caf%C3%A9')" => "café";
        CidrContains ["cidr_contains", "cidr_match"] (network: Network, address: Text) -> Boolean,
            "Whether the address is in the network.", "cidr_contains('10.0.0.0/8', '10.1.2.3')" => "true";
        IpNetwork ["ip_network", "network"] (address: Text, bits: Integer, ipv6_bits: Integer) -> Varchar, { optional: 1 }
            "The network of so many bits that holds the address.",
            "ip_network('192.0.2.77', 24, 64)" => "192.0.2.0/24";
        IsIp ["is_ip"] (text: Text) -> Boolean,
            "Whether the text is an IP address.", "is_ip('2001:db8::1')" => "true";
        IpFamily ["ip_family", "family"] (address: Text) -> BigInt, "4 or 6.", "ip_family('2001:db8::1')" => "6";
        IpIsPrivate ["ip_is_private"] (address: Text) -> Boolean,
            "Whether the address is private, loopback or link-local.", "ip_is_private('192.168.0.5')" => "true";
        IpToInteger ["ip_to_int", "inet_aton"] (address: Text) -> BigInt,
            "An IPv4 address as a number, for sorting and for joining to ranges.",
            "ip_to_int('10.0.0.1')" => "167772161";
        IpFromInteger ["int_to_ip", "inet_ntoa"] (number: Integer) -> Varchar,
            "The reverse.", "int_to_ip(167772161)" => "10.0.0.1";
    }
    Place {
        Distance ["great_circle_distance", "haversine"] (lat1: Double, lon1: Double, lat2: Double, lon2: Double) -> Double,
            "The metres between two places, on a sphere of the Earth's mean radius.",
            "round(great_circle_distance(0, 0, 0, 1))" => "111195.0";
        Geohash ["geohash", "geohash_encode"] (lat: Double, lon: Double, length: Integer) -> Varchar, { optional: 1 }
            "The cell that holds a place, in up to 12 characters.", "geohash(51.5, -0.12, 5)" => "gcpuv";
        GeohashLatitude ["geohash_latitude"] (hash: Text) -> Double,
            "The latitude of a cell's middle.", "geohash_latitude('u')" => "67.5";
        GeohashLongitude ["geohash_longitude"] (hash: Text) -> Double,
            "Its longitude.", "geohash_longitude('u')" => "22.5";
    }
    Log {
        RegexLogParse ["regex_log_parse"] (line: Text, pattern: Regex) -> Json,
            "The groups of the first match. A named group is also under its name.",
            "regex_log_parse('GET 200', '(\\w+) (\\d+)')" => "{\"COLUMN1\":\"GET\",\"COLUMN2\":\"200\"}";
        FastRegexLogParse ["fast_regex_log_parse"] (line: Text, pattern: Regex) -> Json,
            "The same for a pattern that covers the line, repeats lazily and may use `<Digit>`, `<Alpha>` and their like.",
            "fast_regex_log_parse('a=1=2', '(.*)=(<Digit>.*)')" => "{\"COLUMN1\":\"a\",\"COLUMN2\":\"1=2\"}";
        W3cLogParse ["w3c_log_parse"] (line: Text, format: Text) -> Json,
            "A column for each of Apache's `%` codes, or by `COMMON`, `COMMON WITH VHOST`, `NCSA EXTENDED`, `REFERER`, `AGENT` or `IIS`.",
            "w3c_log_parse('\"GET /\" 200', '\"%r\" %>s')" => "{\"COLUMN1\":\"GET /\",\"COLUMN2\":\"200\"}";
        SysLogParse ["sys_log_parse"] (line: Text) -> Json,
            "The time that starts a syslog line, and the rest.",
            "sys_log_parse('Mar  1 10:42:07 db up') ->> 'COLUMN2'" => "db up";
        VariableColumnLogParse ["variable_column_log_parse"] (line: Text, columns: Text, delimiter: Text, escape: Text, quote: Text) -> Json, { optional: 2 }
            "Delimited fields. `columns` is a count, or a list of `name TYPE type`.",
            "variable_column_log_parse('a;7', 'k TYPE VARCHAR(9), n TYPE INTEGER', ';')" => "{\"k\":\"a\",\"n\":7}";
        FixedColumnLogParse ["fixed_column_log_parse"] (line: Text, columns: Text) -> Json,
            "Fields at fixed places, from 0. `columns` is a list of `name TYPE type START place [FOR length]`.",
            "fixed_column_log_parse('ab042', 'n TYPE INTEGER START 2 FOR 3')" => "{\"n\":42}";
    }
    Internal {
        SortKey ["sort_key"] (x: Any, descending: Boolean, nulls_first: Boolean) -> Varchar, { nulls: Nulls::Accept }
            "A key of an aggregate's `ORDER BY`, as text with no space in it.";
    }
}
