//! Plans as text, for `EXPLAIN` and for tests. A column prints as `name#id`.

use std::fmt::{self, Display};

use crate::{
    AggregateCall, Arithmetic, CastMode, Column, ColumnId, Comparison, Expr, Field, Literal, Node,
    Op, Operation, Plan, Reading, SortKey,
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
                    format!(
                        " window {}",
                        names.definition(window.end, &window.end_of_row)
                    )
                });
                format!(
                    "Aggregate [{calls}] by [{keys}]{}",
                    window.collect::<String>()
                )
            }
            Operation::Reorder { time } => format!("Reorder by {}", names.column(*time)),
            Operation::Sort { keys, limit } => {
                let limit = limit.map_or(String::new(), |limit| format!(" limit {limit}"));
                format!("Sort {}{limit}", list(keys, |key| names.sort_key(key)))
            }
            Operation::Limit { offset, count } => {
                let count = count.map_or("all".into(), |count| count.to_string());
                format!("Limit {count} offset {offset}")
            }
        }
    }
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
        let (name, args) = (call.function.name(), self.exprs(&call.args));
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
