//! The table of scalar functions. The runtime implements each variant.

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
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    }
    General {
        Greatest ["greatest"] (x: Any) -> Common, { variadic: true, nulls: Nulls::Accept }
            "The largest argument that is not NULL.", "greatest(3, NULL, 7)" => "7";
        Least ["least"] (x: Any) -> Common, { variadic: true, nulls: Nulls::Accept }
            "The smallest argument that is not NULL.", "least(3, NULL, 7)" => "3";
    }
    Number {
        Abs ["abs"] (x: Number) -> First, "The absolute value.", "abs(-4)" => "4";
        Floor ["floor"] (x: Number) -> Number, "Rounds down.", "floor(-2.5)" => "-3.0";
        Ceil ["ceil", "ceiling"] (x: Number) -> Number, "Rounds up.", "ceil(2.1)" => "3.0";
        Power ["power", "pow"] (x: Double, y: Double) -> Double, "`x` to the power `y`.", "power(2, 10)" => "1024.0";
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
            "The characters from `start`, counted from 1.", "substring('timeout', 5, 3)" => "out";
        Trim ["trim", "btrim"] (text: Text, characters: Text) -> Varchar, { optional: 1 }
            "Without the given characters, or spaces, at either end.", "trim('[ok]', '[]')" => "ok";
        TrimStart ["ltrim"] (text: Text, characters: Text) -> Varchar, { optional: 1 }
            "Without the given characters, or spaces, at the start.", "ltrim('007', '0')" => "7";
        TrimEnd ["rtrim"] (text: Text, characters: Text) -> Varchar, { optional: 1 }
            "Without the given characters, or spaces, at the end.", "rtrim('/a/', '/')" => "/a";
        Overlay ["overlay"] (text: Text, new: Text, start: Integer, length: Integer) -> Varchar, { optional: 1 }
            "With `length` characters from `start` replaced by `new`.", "overlay('4111-1111', '****', 1)" => "****-1111";
    }
    Regex {
        RegexpMatches ["regexp_matches", "regexp_like"] (text: Text, pattern: Regex, flags: Text) -> Boolean, { optional: 1 }
            "Whether the pattern matches somewhere. Also `text ~ pattern`.", "regexp_matches('err 42', '\\d+')" => "true";
    }
    Time {
        Now ["now", "current_timestamp", "localtimestamp"] () -> Timestamp,
            "When the run began.", "now() > TIMESTAMP '2020-01-01'" => "true";
        DateTrunc ["date_trunc"] (unit: Unit, time: Timestamp) -> Timestamp,
            "The start of the unit that holds `time`, in the time zone. Also `FLOOR(time TO unit)`.",
            "date_trunc('hour', TIMESTAMP '2026-03-01 10:42:00')" => "2026-03-01T10:00:00Z";
        TimeBucket ["time_bucket"] (width: Interval, time: Timestamp) -> Timestamp,
            "Rounds down to a multiple of `width` from the epoch; whole days and months follow the time zone.",
            "time_bucket(INTERVAL '5' MINUTE, TIMESTAMP '2026-03-01 10:42:00')" => "2026-03-01T10:40:00Z";
        DatePart ["date_part"] (unit: Unit, time: Any) -> Number,
            "One part of a timestamp, a date or an interval. Also `EXTRACT(unit FROM time)`.",
            "date_part('minute', TIMESTAMP '2026-03-01 10:42:00')" => "42";
    }
    Json {
        JsonExtract ["json_extract"] (json: Json, path: Any) -> Json,
            "The JSON at a key, an index from 0, or a path such as `$.a[0]`. Also `json -> path`.",
            "json_extract('{\"a\":[1,2]}', '$.a')" => "[1,2]";
        JsonExtractString ["json_extract_string"] (json: Json, path: Any) -> Varchar,
            "The same, as text. Also `json ->> path`.", "json_extract_string('{\"a\":\"x\"}', 'a')" => "x";
    }
}
