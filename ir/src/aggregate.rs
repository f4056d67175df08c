//! The aggregate functions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Expr, Parameter, Type, Udx};

/// All skip rows whose first argument is NULL, except where noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u8)]
pub enum Aggregate {
    /// With no argument, counts rows.
    Count,
    Sum,
    Avg,
    Min,
    Max,
    VarPop,
    VarSamp,
    StddevPop,
    StddevSamp,
    Any,
    Every,
    /// The value of the earliest row, NULL or not: by time if the node has one, then by position.
    FirstValue,
    LastValue,
    /// The first argument of the earliest row whose second argument is least and not NULL.
    ArgMin,
    ArgMax,
    /// Joins text in row order. The separator is constant.
    StringAgg,
    /// A JSON array of the values in row order.
    List,
    /// Interpolates between the two nearest values. The fraction is constant.
    PercentileCont,
    /// The least value at or above the constant fraction.
    PercentileDisc,
    ApproxPercentile,
    ApproxCountDistinct,
    /// The one that [`AggregateCall::user`] describes. It takes its rows in any order.
    User,
    /// As `StringAgg`, in the order of the keys that [`Function::SortKey`](crate::Function::SortKey)
    /// has spelt before each text. A space follows the last key.
    SortedStringAgg,
    /// The same for `List`, whose values are given as the text of their JSON.
    SortedList,
}

impl Aggregate {
    /// Every built-in aggregate with its names, of which the first is printed.
    pub const NAMES: &[(Self, &[&str])] = &[
        (Self::Count, &["count"]),
        (Self::Sum, &["sum"]),
        (Self::Avg, &["avg", "mean"]),
        (Self::Min, &["min"]),
        (Self::Max, &["max"]),
        (Self::VarPop, &["var_pop"]),
        (Self::VarSamp, &["var_samp", "variance"]),
        (Self::StddevPop, &["stddev_pop"]),
        (Self::StddevSamp, &["stddev_samp", "stddev", "stdev"]),
        (Self::Any, &["any", "bool_or"]),
        (Self::Every, &["every", "bool_and"]),
        (Self::FirstValue, &["first_value", "first", "firstval"]),
        (Self::LastValue, &["last_value", "last", "lastval"]),
        (Self::ArgMin, &["arg_min", "min_by"]),
        (Self::ArgMax, &["arg_max", "max_by"]),
        (Self::StringAgg, &["string_agg", "listagg", "group_concat"]),
        (Self::List, &["list", "array_agg"]),
        (
            Self::PercentileCont,
            &["percentile_cont", "percentile", "quantile_cont"],
        ),
        (Self::PercentileDisc, &["percentile_disc", "quantile_disc"]),
        (
            Self::ApproxPercentile,
            &["approx_percentile", "approx_quantile"],
        ),
        (Self::ApproxCountDistinct, &["approx_count_distinct"]),
    ];

    pub fn name(self) -> &'static str {
        let entry = Self::NAMES.iter().find(|it| it.0 == self.unsorted());
        entry.map_or("", |(_, names)| names[0])
    }

    /// The aggregate that a query writes, with `ORDER BY`, to get this one.
    pub fn unsorted(self) -> Self {
        match self {
            Self::SortedStringAgg => Self::StringAgg,
            Self::SortedList => Self::List,
            other => other,
        }
    }

    pub fn parameters(self) -> &'static [Parameter] {
        use Parameter::{Any, Boolean, Double, Number, Text};
        match self {
            Self::Count | Self::Min | Self::Max | Self::FirstValue | Self::LastValue => &[Any],
            Self::List | Self::ApproxCountDistinct => &[Any],
            Self::Sum | Self::Avg => &[Number],
            Self::VarPop | Self::VarSamp | Self::StddevPop | Self::StddevSamp => &[Double],
            Self::Any | Self::Every => &[Boolean],
            Self::ArgMin | Self::ArgMax => &[Any, Any],
            Self::StringAgg | Self::SortedStringAgg => &[Text, Text],
            Self::SortedList => &[Text],
            Self::PercentileCont | Self::ApproxPercentile => &[Double, Double],
            Self::PercentileDisc => &[Any, Double],
            Self::User => &[],
        }
    }

    pub fn depends_on_order(self) -> bool {
        use Aggregate::{ArgMax, ArgMin, FirstValue, LastValue, List, StringAgg};
        matches!(
            self.unsorted(),
            FirstValue | LastValue | ArgMin | ArgMax | StringAgg | List
        )
    }

    /// Whether the second argument is a setting, the same for every row.
    pub fn takes_setting(self) -> bool {
        matches!(
            self.unsorted(),
            Self::StringAgg | Self::PercentileCont | Self::PercentileDisc | Self::ApproxPercentile
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AggregateCall {
    pub function: Aggregate,
    pub args: Vec<Expr>,
    /// Each distinct value of the first argument counts once.
    pub distinct: bool,
    /// Rows for which this is not true are skipped, before their arguments are evaluated.
    pub filter: Option<Expr>,
    pub user: Option<Arc<Udx>>,
}

impl AggregateCall {
    /// A call over every row.
    pub fn of(function: Aggregate, args: impl Into<Vec<Expr>>) -> Self {
        Self {
            function,
            args: args.into(),
            distinct: false,
            filter: None,
            user: None,
        }
    }

    pub fn name(&self) -> &str {
        self.user
            .as_ref()
            .map_or(self.function.name(), |user| &user.name)
    }

    pub fn ty(&self) -> Type {
        use Aggregate as A;
        let first = self.args.first().map_or(Type::Null, |arg| arg.ty);
        match self.function {
            A::Count | A::ApproxCountDistinct => Type::BigInt,
            A::Sum => match first {
                Type::Double => first,
                Type::Decimal { scale, .. } => Type::Decimal {
                    precision: Type::MAX_PRECISION,
                    scale,
                },
                _ => Type::Number,
            },
            A::Avg | A::VarPop | A::VarSamp | A::StddevPop | A::StddevSamp => Type::Double,
            A::PercentileCont | A::ApproxPercentile => Type::Double,
            A::Any | A::Every => Type::Boolean,
            A::Min | A::Max | A::FirstValue | A::LastValue => first,
            A::ArgMin | A::ArgMax | A::PercentileDisc => first,
            A::StringAgg | A::SortedStringAgg => Type::Varchar,
            A::List | A::SortedList => Type::Json,
            A::User => self
                .user
                .as_ref()
                .map_or(Type::Null, |user| user.results[0]),
        }
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.args.iter().chain(&self.filter)
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.args.iter_mut().chain(&mut self.filter)
    }
}
