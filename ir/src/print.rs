//! Plans as text, for `EXPLAIN` and for tests. A column prints as `name#id`.

use std::fmt::{self, Display};

use crate::{
    AggregateCall, Arithmetic, Bound, CastMode, Change, Column, ColumnId, Comparison, Expr, Field,
    Frame, Interval, JoinMethod, Lifetime, Literal, Node, Op, Operation, Plan, Reading, SortKey,
    Span, WindowShape,
};

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Names(&self.columns);
        for output in &self.outputs {
            let columns = list(&output.columns, |column| {
                let source = names.column(column.column);
                match &column.name {
                    _ if column.spread => format!("{source}.*"),
                    name if *name == self.columns[column.column.index()].name => source,
                    name => format!("{source} AS {name}"),
                }
            });
            match &output.target {
                Some(target) => writeln!(f, "Insert into {target}: {columns}")?,
                None => writeln!(f, "Output {columns}")?,
            }
            self.write_node(f, &output.node, 1)?;
        }
        Ok(())
    }
}

impl Plan {
    fn write_node(&self, f: &mut fmt::Formatter<'_>, node: &Node, depth: usize) -> fmt::Result {
        writeln!(f, "{}{}", "  ".repeat(depth), self.heading(&node.operation))?;
        // A chain stays in one column, and only a fork indents.
        let depth = depth + usize::from(node.inputs.len() > 1);
        node.inputs
            .iter()
            .try_for_each(|input| self.write_node(f, input, depth))
    }

    fn heading(&self, operation: &Operation) -> String {
        let names = Names(&self.columns);
        match operation {
            Operation::Scan { source, fields } => {
                let fields = list(fields, |(column, field)| names.field(*column, field));
                format!("Scan {} [{fields}]", self.sources[source.index()].name)
            }
            Operation::Single => "Single".into(),
            Operation::Filter(predicate) => format!("Filter {}", names.expr(predicate)),
            Operation::Map(columns) => format!("Map {}", names.definitions(columns)),
            Operation::Clock { column, value } => {
                format!("Clock {}", names.definition(*column, value))
            }
            Operation::Aggregate {
                keys,
                aggregates,
                window,
            } => {
                let keys = names.definitions(keys);
                let calls = list(aggregates, |(column, call)| {
                    format!("{} = {}", names.column(*column), names.aggregate(call))
                });
                let window = window.iter().map(|window| {
                    let length = Interval::from_nanos;
                    let shape = match window.shape {
                        WindowShape::Tumble(_) => String::new(),
                        WindowShape::Hop { size, advance } => {
                            format!(" hop {} by {}", length(size), length(advance))
                        }
                        WindowShape::Cumulate { size, step } => {
                            format!(" cumulate {} by {}", length(size), length(step))
                        }
                    };
                    format!(
                        " window {}{shape}",
                        names.definition(window.end, &window.end_of_row)
                    )
                });
                format!(
                    "Aggregate [{calls}] by [{keys}]{}",
                    window.collect::<String>()
                )
            }
            Operation::Reorder { time } => format!("Reorder by {}", names.column(*time)),
            Operation::Sort(sort) if sort.partition.is_empty() && sort.within.is_none() => {
                let limit = sort
                    .limit
                    .map_or(String::new(), |limit| format!(" limit {limit}"));
                format!(
                    "Sort {}{limit}",
                    list(&sort.keys, |key| names.sort_key(key))
                )
            }
            Operation::Limit { offset, count } => {
                let count = count.map_or("all".into(), |count| count.to_string());
                format!("Limit {count} offset {offset}")
            }
            _ => names.operation(operation),
        }
    }
}

/// An operation's name, with the settings that are not columns or expressions.
fn title(operation: &Operation) -> String {
    let length = |nanos: i64| Interval::from_nanos(nanos).to_string();
    let limits = |rows: Option<u64>, duration: Option<i64>, gap: Option<i64>| {
        let limits = [
            rows.map(|rows| format!("{rows} rows")),
            duration.map(length),
            gap.map(|gap| format!("gap {}", length(gap))),
        ];
        list(limits.into_iter().flatten(), String::from)
    };
    match operation {
        Operation::Sessions(sessions) => format!("Sessions gap {}", length(sessions.gap)),
        Operation::Apply(apply) => format!("Apply {}", apply.function.name),
        Operation::Batches(it) => format!("Batches of {}", limits(it.rows, it.duration, it.gap)),
        Operation::Over(over) => {
            let Frame { span, start, end } = over.frame;
            let bound = |bound| match (bound, span) {
                (Bound::Unbounded, _) => "unbounded".into(),
                (Bound::Offset(offset), Span::Range(_)) if over.time.is_some() => length(offset),
                (Bound::Offset(offset), _) => offset.to_string(),
            };
            let unit = if span == Span::Rows { "rows" } else { "range" };
            format!("Over {unit} {} to {}", bound(start), bound(end))
        }
        Operation::Join(join) => match &join.method {
            JoinMethod::Within { left, right, .. } => {
                let live = |side: &Lifetime| {
                    format!(
                        "{} before to {} after",
                        length(side.before),
                        length(side.after)
                    )
                };
                format!(
                    "{:?} join, live {} and {}",
                    join.kind,
                    live(left),
                    live(right)
                )
            }
            JoinMethod::AsOf { .. } => format!("{:?} join as of", join.kind),
            JoinMethod::Changing => format!("{:?} join of changes", join.kind),
            JoinMethod::Ordinary => format!("{:?} join", join.kind),
        },
        Operation::Sort(sort) => format!(
            "Sort limit {}",
            sort.limit.map_or("all".into(), |limit| limit.to_string())
        ),
        Operation::Change(Change::Retain { retention: it, .. }) => {
            format!("Retain {}", limits(it.rows, it.duration, it.gap))
        }
        Operation::Change(Change::Hold { duration, .. }) => {
            format!("Hold for {}", length(*duration))
        }
        Operation::Change(Change::Top { offset, count, .. }) => {
            format!("Top {count} offset {offset}")
        }
        Operation::Change(Change::Aggregate { .. }) => "Aggregate of changes".into(),
        Operation::Change(change) => variant(change),
        other => variant(other),
    }
}

fn variant(value: &impl fmt::Debug) -> String {
    format!("{value:?}")
        .chars()
        .take_while(char::is_ascii_alphabetic)
        .collect()
}

pub(crate) fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

/// Prints whatever refers to columns.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a>(pub &'a [Column]);

impl Names<'_> {
    pub fn column(self, column: ColumnId) -> String {
        let name = self
            .0
            .get(column.index())
            .map_or("?", |column| &column.name);
        format!("{name}#{}", column.0)
    }

    pub fn columns(self, columns: &[ColumnId]) -> String {
        list(columns, |&column| self.column(column))
    }

    /// Any operation: what it is, and each list of things that it has.
    fn operation(self, operation: &Operation) -> String {
        let parts = operation.parts();
        let clocks: Vec<_> = (0..operation.arity())
            .filter_map(|input| operation.input_clock(input))
            .collect();
        let keys = parts
            .keys
            .iter()
            .filter(|keys| !keys.is_empty())
            .map(|keys| list(keys, |key| self.expr(key)));
        let lists = [
            ("gives", self.columns(&operation.defines())),
            (
                "computes",
                list(&parts.aggregates, |call| self.aggregate(call)),
            ),
            ("of", list(&parts.others, |value| self.expr(value))),
            ("by", keys.collect::<Vec<_>>().join(" = ")),
            (
                "where",
                list(&parts.conditions, |condition| self.expr(condition)),
            ),
            ("reads", self.columns(&operation.names())),
            ("clock", self.columns(&clocks)),
        ];
        let lists = lists.iter().filter(|(_, items)| !items.is_empty());
        title(operation)
            + &lists
                .map(|(label, items)| format!(" {label} [{items}]"))
                .collect::<String>()
    }

    pub fn definition(self, column: ColumnId, value: &Expr) -> String {
        format!("{} = {}", self.column(column), self.expr(value))
    }

    pub fn definitions(self, columns: &[(ColumnId, Expr)]) -> String {
        list(columns, |(column, value)| self.definition(*column, value))
    }

    pub fn field(self, column: ColumnId, field: &Field) -> String {
        match field {
            Field::Value { reading, .. } if *reading != Reading::Inferred => {
                format!(
                    "{} {}",
                    self.column(column),
                    format!("{reading:?}").to_lowercase()
                )
            }
            _ => self.column(column),
        }
    }

    pub fn sort_key(self, key: &SortKey) -> String {
        let direction = if key.descending { " DESC" } else { "" };
        let nulls = if key.nulls_first { " NULLS FIRST" } else { "" };
        format!("{}{direction}{nulls}", self.column(key.column))
    }

    pub fn aggregate(self, call: &AggregateCall) -> String {
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        let filter = call
            .filter
            .iter()
            .map(|filter| format!(" FILTER {}", self.operand(filter)));
        let (name, args) = (call.name(), self.exprs(&call.args));
        format!("{name}({distinct}{args}){}", filter.collect::<String>())
    }

    pub fn exprs(self, exprs: &[Expr]) -> String {
        list(exprs, |expr| self.expr(expr))
    }

    pub fn expr(self, expr: &Expr) -> String {
        let args = &expr.args;
        let infix = |symbol: &str| {
            let operands: Vec<_> = args.iter().map(|arg| self.operand(arg)).collect();
            operands.join(&format!(" {symbol} "))
        };
        match &expr.op {
            Op::Column(column) => self.column(*column),
            Op::Literal(literal) => literal.to_string(),
            Op::Parameter(name) => format!("${name}"),
            Op::Constant(index) => format!("constant {index}"),
            Op::Arithmetic(operator) => infix(operator.symbol()),
            Op::Compare(comparison) => infix(comparison.symbol()),
            Op::And => infix("AND"),
            Op::Or => infix("OR"),
            Op::In => format!("{} IN ({})", self.operand(&args[0]), self.exprs(&args[1..])),
            Op::Not => format!("NOT {}", self.operand(&args[0])),
            Op::IsNull => format!("{} IS NULL", self.operand(&args[0])),
            Op::Case => format!("case({})", self.exprs(args)),
            Op::Coalesce => format!("coalesce({})", self.exprs(args)),
            Op::Cast(mode) => {
                let name = match mode {
                    CastMode::Strict => "cast",
                    CastMode::Try => "try_cast",
                    CastMode::ByUse => "use",
                    CastMode::Declared => "declared",
                };
                format!("{name}({} AS {})", self.exprs(args), expr.ty)
            }
            Op::User(function) => format!("{}({})", function.name, self.exprs(args)),
            Op::Call(function) => format!("{}({})", function.name(), self.exprs(args)),
        }
    }

    fn operand(self, expr: &Expr) -> String {
        use Op::{And, Arithmetic, Compare, In, IsNull, Not, Or};
        match expr.op {
            Arithmetic(_) | Compare(_) | And | Or | In | Not | IsNull => {
                format!("({})", self.expr(expr))
            }
            _ => self.expr(expr),
        }
    }
}

impl Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Double(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Self::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Self::Interval(interval) => write!(f, "INTERVAL '{interval}'"),
        }
    }
}

impl Arithmetic {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}

impl Comparison {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }
}
