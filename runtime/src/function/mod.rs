//! The implementation of every [`Function`], which generated code calls for what it does not inline.
//!
//! Arguments have the types of the function's parameters, and are not NULL unless it accepts that.

#![forbid(unsafe_code)]

mod arithmetic;
mod bytes;
mod call;
mod cast;
mod check;
mod compare;
mod general;
mod json;
mod json_path;
mod level;
mod like;
mod log_columns;
mod log_pattern;
mod network;
mod number;
mod place;
mod printf;
mod regexp;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod url;

use std::cmp::Ordering;

pub(crate) use call::shown;
pub use call::{Call, Fault};
pub(crate) use cast::convert;
pub use check::{check_argument, check_literal};
use weir_ir::{Arithmetic, Function, Type};

use crate::time::{MONTHS, Periods, Unit, WEEKDAYS};
use crate::value::Value;
use crate::value::exact::Rounding;
use like::Dialect;
use place::Axis;
use text::Side;

pub type Implementation = for<'a> fn(Call<'a>) -> Result<Value<'a>, Fault>;

/// In the order of the table.
pub fn implementation(function: Function) -> Implementation {
    use Function as F;
    match function {
        F::Add => |call| arithmetic::apply(call, Arithmetic::Add),
        F::Subtract => |call| arithmetic::apply(call, Arithmetic::Subtract),
        F::Multiply => |call| arithmetic::apply(call, Arithmetic::Multiply),
        F::Divide => |call| arithmetic::apply(call, Arithmetic::Divide),
        F::Remainder => |call| arithmetic::apply(call, Arithmetic::Remainder),
        F::Compare => compare::compare,
        F::Order => compare::order,
        F::JoinKey => cast::join_key,
        F::KeyHash => |_| Err(Fault("key_hash is only ever emitted inline".into())),
        F::GroupKey => compare::group_key,
        F::ToBoolean => |call| cast::cast(call, Type::Boolean),
        F::ToBigInt => |call| cast::cast(call, Type::BigInt),
        F::ToDouble => |call| cast::cast(call, Type::Double),
        F::ToDecimal => cast::to_decimal,
        F::ToNumber => |call| cast::cast(call, Type::Number),
        F::ToVarchar => |call| cast::cast(call, Type::Varchar),
        F::ToTimestamp => cast::cast_timestamp,
        F::ToDate => |call| cast::cast(call, Type::Date),
        F::ToInterval => |call| cast::cast(call, Type::Interval),
        F::ToJson => |call| cast::cast(call, Type::Json),
        F::InferTimestamp => cast::infer_timestamp,
        F::Ensure => general::ensure,
        F::InferNumber => cast::infer_number,
        F::DateTruncEnd => |call| time::truncate(call, Periods::end),
        F::TimeBucketEnd => |call| time::bucket(call, Periods::end),
        F::Append => text::concat,
        F::Like => |call| like::matches(call, Dialect::Like),
        F::ILike => |call| like::matches(call, Dialect::ILike),
        F::SimilarTo => |call| like::matches(call, Dialect::Similar),
        F::Member => json::member,
        F::LogLevel => level::log_level,
        F::Greatest => |call| compare::extreme(call, Ordering::Greater),
        F::Least => |call| compare::extreme(call, Ordering::Less),
        F::TypeOf => general::type_of,
        F::Abs => number::abs,
        F::Floor => |call| number::round(call, Rounding::Down),
        F::Ceil => |call| number::round(call, Rounding::Up),
        F::Power => |call| number::binary(call, f64::powf),
        F::Round => |call| number::round(call, Rounding::Nearest),
        F::Trunc => |call| number::round(call, Rounding::TowardZero),
        F::Sign => number::sign,
        F::Sqrt => |call| number::unary(call, f64::sqrt),
        F::Cbrt => |call| number::unary(call, f64::cbrt),
        F::Exp => |call| number::unary(call, f64::exp),
        F::Ln => |call| number::unary(call, f64::ln),
        F::Log10 => |call| number::unary(call, f64::log10),
        F::Log2 => |call| number::unary(call, f64::log2),
        F::Log => number::log,
        F::Sin => |call| number::unary(call, f64::sin),
        F::Cos => |call| number::unary(call, f64::cos),
        F::Tan => |call| number::unary(call, f64::tan),
        F::Asin => |call| number::unary(call, f64::asin),
        F::Acos => |call| number::unary(call, f64::acos),
        F::Atan => |call| number::unary(call, f64::atan),
        F::Atan2 => |call| number::binary(call, f64::atan2),
        F::Degrees => |call| number::unary(call, f64::to_degrees),
        F::Radians => |call| number::unary(call, f64::to_radians),
        F::Pi => |_| Ok(Value::Double(std::f64::consts::PI)),
        F::IsNan => |call| number::test(call, f64::is_nan),
        F::IsInf => |call| number::test(call, f64::is_infinite),
        F::IsFinite => |call| number::test(call, f64::is_finite),
        F::Quotient => number::quotient,
        F::BitAnd => |call| number::bits(call, |a, b| a & b),
        F::BitOr => |call| number::bits(call, |a, b| a | b),
        F::BitXor => |call| number::bits(call, |a, b| a ^ b),
        F::WidthBucket => number::width_bucket,
        F::Length => text::length,
        F::Upper => text::upper,
        F::Lower => text::lower,
        F::Contains => |call| text::test(call, |text, part| text.contains(part)),
        F::StartsWith => |call| text::test(call, |text, part| text.starts_with(part)),
        F::EndsWith => |call| text::test(call, |text, part| text.ends_with(part)),
        F::Position => text::position,
        F::Substring => text::substring,
        F::Trim => |call| text::trim(call, Side::Both),
        F::TrimStart => |call| text::trim(call, Side::Start),
        F::TrimEnd => |call| text::trim(call, Side::End),
        F::Overlay => text::overlay,
        F::ByteLength => text::byte_length,
        F::InitCap => text::initcap,
        F::Left => text::left,
        F::Right => text::right,
        F::PadStart => |call| text::pad(call, Side::Start),
        F::PadEnd => |call| text::pad(call, Side::End),
        F::Concat => text::concat,
        F::ConcatWith => text::concat_with,
        F::Replace => text::replace,
        F::Translate => text::translate,
        F::Repeat => text::repeat,
        F::Reverse => text::reverse,
        F::SplitPart => text::split_part,
        F::Split => text::split,
        F::CodePoint => text::code_point,
        F::Character => text::character,
        F::Levenshtein => text::levenshtein,
        F::FileName => text::file_name,
        F::Directory => text::directory,
        F::Printf => printf::printf,
        F::FormatBytes => printf::format_bytes,
        F::Bar => printf::bar,
        F::Md5 => bytes::digest::<md5::Md5>,
        F::Sha1 => bytes::digest::<sha1::Sha1>,
        F::Sha256 => bytes::digest::<sha2::Sha256>,
        F::Hash => bytes::hash,
        F::ToHex => bytes::to_hex,
        F::FromHex => bytes::from_hex,
        F::ToBase64 => bytes::to_base64,
        F::FromBase64 => bytes::from_base64,
        F::RegexpMatches => regexp::matches,
        F::RegexpFullMatch => regexp::full_match,
        F::RegexpCount => regexp::count,
        F::RegexpExtract => regexp::extract,
        F::RegexpExtractAll => regexp::extract_all,
        F::RegexpReplace => regexp::replace,
        F::RegexReplace => regexp::replace_occurrence,
        F::RegexpSplit => regexp::split,
        F::RegexpEscape => regexp::escape,
        F::Arrival => |_| Ok(Value::Timestamp(crate::time::clock())),
        F::Now => |call| Ok(Value::Timestamp(call.calendar.now())),
        F::DateTrunc => |call| time::truncate(call, Periods::start),
        F::TimeBucket => |call| time::bucket(call, Periods::start),
        F::DatePart => time::date_part,
        F::Today => time::today,
        F::TimeOfDay => time::time_of_day,
        F::Year => |call| time::part(call, Unit::Year),
        F::Quarter => |call| time::part(call, Unit::Quarter),
        F::Month => |call| time::part(call, Unit::Month),
        F::Week => |call| time::part(call, Unit::Week),
        F::Day => |call| time::part(call, Unit::Day),
        F::DayOfWeek => |call| time::part(call, Unit::DayOfWeek),
        F::IsoDayOfWeek => |call| time::part(call, Unit::IsoDayOfWeek),
        F::DayOfYear => |call| time::part(call, Unit::DayOfYear),
        F::Hour => |call| time::part(call, Unit::Hour),
        F::Minute => |call| time::part(call, Unit::Minute),
        F::Second => |call| time::part(call, Unit::Second),
        F::Millisecond => |call| time::part(call, Unit::Millisecond),
        F::Microsecond => |call| time::part(call, Unit::Microsecond),
        F::DayName => |call| time::name_of(call, |civil| WEEKDAYS[civil.weekday() as usize]),
        F::MonthName => |call| time::name_of(call, |civil| MONTHS[civil.month as usize - 1]),
        F::LastDay => time::last_day,
        F::DateDiff => time::date_diff,
        F::DateSub => time::date_sub,
        F::DateAdd => time::date_add,
        F::MillisBetween => time::millis_between,
        F::EpochStart => |_| Ok(Value::Timestamp(0)),
        F::Epoch => time::epoch,
        F::UnixTimestamp => |call| time::epoch_count(call, 6),
        F::FromMillis => |call| time::from_count(call, 6),
        F::EpochMillis => time::epoch_millis,
        F::EpochMicros => |call| time::epoch_count(call, 3),
        F::EpochNanos => |call| time::epoch_count(call, 0),
        F::FromEpoch => cast::cast_timestamp,
        F::FromMicros => |call| time::from_count(call, 3),
        F::FromNanos => |call| time::from_count(call, 0),
        F::MakeTimestamp => time::make_timestamp,
        F::MakeDate => time::make_date,
        F::InZone => time::in_zone,
        F::Strftime => time::strftime,
        F::Strptime => time::strptime,
        F::TryStrptime => time::try_strptime,
        F::CharToTimestamp => time::char_to_timestamp,
        F::CharToDate => time::char_to_date,
        F::CharToTime => time::char_to_time,
        F::TimestampToChar => time::timestamp_to_char,
        F::TimeToChar => time::time_to_char,
        F::JsonExtract => json::extract,
        F::JsonExtractString => json::extract_string,
        F::JsonExists => json::exists,
        F::JsonValid => json::is_valid,
        F::JsonType => json::type_name,
        F::JsonKeys => json::keys,
        F::JsonArrayLength => json::array_length,
        F::Size => json::size,
        F::ListContains => json::list_contains,
        F::ListToString => json::list_to_string,
        F::JsonQuote => json::quote,
        F::JsonArray => json::array,
        F::JsonObject => json::object,
        F::UrlScheme => |call| url::part(call, |url| url.scheme),
        F::UrlHost => |call| url::part(call, |url| url.host),
        F::UrlPort => url::port,
        F::UrlPath => |call| url::part(call, |url| url.path),
        F::UrlQuery => |call| url::part(call, |url| url.query),
        F::UrlFragment => |call| url::part(call, |url| url.fragment),
        F::UrlParameter => url::parameter,
        F::UrlEncode => url::encode,
        F::UrlDecode => url::decode,
        F::CidrContains => network::contains,
        F::IpNetwork => network::network_of,
        F::IsIp => network::is_address,
        F::IpFamily => network::family,
        F::IpIsPrivate => network::is_private,
        F::IpToInteger => network::to_integer,
        F::IpFromInteger => network::from_integer,
        F::Distance => place::distance,
        F::Geohash => place::geohash,
        F::GeohashLatitude => |call| place::geohash_centre(call, Axis::Latitude),
        F::GeohashLongitude => |call| place::geohash_centre(call, Axis::Longitude),
        F::RegexLogParse => log_pattern::regex,
        F::FastRegexLogParse => log_pattern::fast_regex,
        F::W3cLogParse => log_pattern::w3c,
        F::SysLogParse => log_pattern::syslog,
        F::VariableColumnLogParse => log_columns::variable,
        F::FixedColumnLogParse => log_columns::fixed,
        F::SortKey => general::sort_key,
    }
}
