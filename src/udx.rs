//! Closures of the host, as functions in SQL.

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;

use weir_frontend::HostFunction;
pub use weir_ir::Role;
use weir_ir::Type;
pub use weir_runtime::udx::foreign::Callbacks;
use weir_runtime::udx::{Give, Implementation, Outcome, State};
use weir_runtime::value::Value;

/// A function for [`Builder::function`](crate::Builder::function).
///
/// Each argument is NULL or of its parameter's type, and each result is converted to its declared
/// type. An `Err` or a panic ends the query with [`RunError::Function`](crate::RunError::Function).
#[derive(Clone, Debug)]
#[must_use]
pub struct Function {
    pub(crate) signature: HostFunction,
    pub(crate) implementation: Implementation,
}

impl Function {
    /// A function of one row.
    ///
    /// ```
    /// use weir::{Function, Query, Sink, Type};
    ///
    /// let shout = Function::scalar("shout", &[Type::Varchar], Type::Varchar, |args| {
    ///     format!("{}!", args[0])
    /// });
    /// let query = Query::builder("SELECT shout('hey')").function(shout.strict()).prepare()?;
    /// query.run(Sink::rows(|row| assert_eq!(row[0].to_string(), "hey!")))?;
    /// # Ok::<(), weir::Error>(())
    /// ```
    pub fn scalar<A: Answer>(
        name: &str,
        parameters: &[Type],
        returns: Type,
        call: impl Fn(&[Value<'_>]) -> A + Send + Sync + 'static,
    ) -> Self {
        let code =
            Implementation::Scalar(Arc::new(move |args, give| give_answer(call(args), give)));
        Self::new(name, Role::Scalar, parameters, &[("", returns)], code)
    }

    /// A function of a group or a window. It skips the rows whose first argument is NULL.
    ///
    /// Rows go to several states in no set order, and those are merged. `merge` adds its second
    /// argument to its first.
    ///
    /// ```
    /// use weir::{Function, Query, Sink, Type, Value};
    ///
    /// let product = Function::aggregate(
    ///     "product", &[Type::Double], Type::Double,
    ///     || 1.0,
    ///     |product, args| *product *= args[0].to_f64().unwrap_or(1.0),
    ///     |product, other| *product *= other,
    ///     |product| *product,
    /// );
    /// let sql = "SELECT product(n) FROM (VALUES (2), (3), (NULL)) AS t(n)";
    /// let query = Query::builder(sql).function(product).prepare()?;
    /// query.run(Sink::rows(|row| assert_eq!(row[0], Value::Double(6.0))))?;
    /// # Ok::<(), weir::Error>(())
    /// ```
    pub fn aggregate<S: Send + 'static, U: Answer, A: Answer>(
        name: &str,
        parameters: &[Type],
        returns: Type,
        init: impl Fn() -> S + Send + Sync + 'static,
        update: impl Fn(&mut S, &[Value<'_>]) -> U + Send + Sync + 'static,
        merge: impl Fn(&mut S, &S) + Send + Sync + 'static,
        finish: impl Fn(&S) -> A + Send + Sync + 'static,
    ) -> Self {
        let steps = Steps {
            update: Box::new(move |state, args, _| update(state, args).read(&mut |_| {})),
            merge: Box::new(merge),
            finish: Box::new(move |state, give| give_answer(finish(state), give)),
        };
        Self::new(
            name,
            Role::Aggregate,
            parameters,
            &[("", returns)],
            steps.starting(init),
        )
    }

    /// A function of a stream of rows, for `FROM TABLE(name(CURSOR(SELECT ...), arguments))`.
    ///
    /// `parameters` are the cursor's columns, and then any other arguments. `update` sees each row
    /// in order, `finish` is called at the end, and both can give any number of rows of `columns`.
    pub fn transform<S: Send + 'static, U: Answer, F: Answer>(
        name: &str,
        parameters: &[Type],
        columns: &[(&str, Type)],
        init: impl Fn() -> S + Send + Sync + 'static,
        update: impl Fn(&mut S, &[Value<'_>], Give<'_>) -> U + Send + Sync + 'static,
        finish: impl Fn(&mut S, Give<'_>) -> F + Send + Sync + 'static,
    ) -> Self {
        let steps = Steps {
            update: Box::new(move |state, args, give| update(state, args, give).read(&mut |_| {})),
            merge: Box::new(|_, _| {}),
            finish: Box::new(move |state, give| finish(state, give).read(&mut |_| {})),
        };
        Self::new(
            name,
            Role::Transform,
            parameters,
            columns,
            steps.starting(init),
        )
    }

    /// Lets the state of an aggregate or a transform go into checkpoints. Without this, a query that
    /// calls it cannot be saved. `S` is the type that its `init` returns.
    ///
    /// ```
    /// use weir::{Function, Type};
    ///
    /// let tally = Function::aggregate(
    ///     "tally", &[Type::Any], Type::BigInt,
    ///     || 0i64,
    ///     |count, _| *count += 1,
    ///     |count, other| *count += other,
    ///     |count| *count,
    /// )
    /// .saving(
    ///     |count: &i64| count.to_le_bytes().to_vec(),
    ///     |bytes| bytes.try_into().map(i64::from_le_bytes),
    /// );
    /// ```
    pub fn saving<S: 'static, E: Display>(
        mut self,
        save: impl Fn(&S) -> Vec<u8> + Send + Sync + 'static,
        load: impl Fn(&[u8]) -> Result<S, E> + Send + Sync + 'static,
    ) -> Self {
        let Implementation::Stateful(start) = self.implementation else {
            return self;
        };
        let saving = Arc::new(Saving {
            save: Box::new(save),
            load: Box::new(move |bytes| load(bytes).map_err(|error| error.to_string())),
        });
        self.implementation = Implementation::Stateful(Arc::new(move || {
            let mut state = start()?;
            let own: &mut HostState<S> = (&mut *state as &mut dyn Any)
                .downcast_mut()
                .ok_or("`saving` was given another type than that of its state")?;
            own.saving = Some(saving.clone());
            Ok(state)
        }));
        self
    }

    /// A scalar or a transform is then not called if an argument is NULL.
    pub fn strict(mut self) -> Self {
        self.signature.strict = true;
        self
    }

    /// Each row of a transform then starts with the columns of the row that it answers.
    pub fn keeping_input(mut self) -> Self {
        self.signature.keeps_input = true;
        self
    }

    /// For the C API. Only a transform has other than one result.
    #[doc(hidden)]
    pub fn new(
        name: &str,
        role: Role,
        parameters: &[Type],
        results: &[(&str, Type)],
        implementation: Implementation,
    ) -> Self {
        let signature = HostFunction {
            name: name.to_lowercase(),
            role,
            parameters: parameters.to_vec(),
            results: results
                .iter()
                .map(|&(name, ty)| (name.into(), ty))
                .collect(),
            strict: false,
            keeps_input: false,
        };
        Self {
            signature,
            implementation,
        }
    }
}

/// What a closure can return: a value, `None` or `()` for NULL, or a `Result` of those.
pub trait Answer {
    /// Shows the value to `take`, or says why there is none.
    fn read(self, take: &mut dyn FnMut(Value<'_>)) -> Result<(), String>;
}

macro_rules! answers {
    ($($ty:ty: $it:pat => $value:expr),+) => {$(
        impl Answer for $ty {
            #[inline]
            fn read(self, take: &mut dyn FnMut(Value<'_>)) -> Outcome {
                let $it = self;
                take($value);
                Ok(())
            }
        }
    )+};
}
answers!(
    (): () => Value::Null,
    bool: it => Value::Boolean(it),
    i32: it => Value::Integer(it.into()),
    i64: it => Value::Integer(it),
    f64: it => Value::Double(it),
    &str: it => Value::Text(it),
    String: it => Value::Text(&it),
    Value<'_>: it => it
);

impl<A: Answer> Answer for Option<A> {
    fn read(self, take: &mut dyn FnMut(Value<'_>)) -> Outcome {
        match self {
            Some(answer) => answer.read(take),
            None => ().read(take),
        }
    }
}

impl<A: Answer, E: Display> Answer for Result<A, E> {
    fn read(self, take: &mut dyn FnMut(Value<'_>)) -> Outcome {
        self.map_err(|error| error.to_string())?.read(take)
    }
}

#[inline]
fn give_answer(answer: impl Answer, give: Give<'_>) -> Outcome {
    answer.read(&mut |value| give(&[value]))
}

type Update<S> = dyn Fn(&mut S, &[Value<'_>], Give<'_>) -> Outcome + Send + Sync;
type Merge<S> = dyn Fn(&mut S, &S) + Send + Sync;
type Finish<S> = dyn Fn(&mut S, Give<'_>) -> Outcome + Send + Sync;
type Save<S> = dyn Fn(&S) -> Vec<u8> + Send + Sync;
type Load<S> = dyn Fn(&[u8]) -> Outcome<S> + Send + Sync;

struct Steps<S> {
    update: Box<Update<S>>,
    merge: Box<Merge<S>>,
    finish: Box<Finish<S>>,
}

impl<S: Send + 'static> Steps<S> {
    fn starting(self, init: impl Fn() -> S + Send + Sync + 'static) -> Implementation {
        let steps = Arc::new(self);
        Implementation::Stateful(Arc::new(move || {
            let (state, steps) = (init(), steps.clone());
            Ok(Box::new(HostState {
                state,
                steps,
                saving: None,
            }))
        }))
    }
}

struct HostState<S> {
    state: S,
    steps: Arc<Steps<S>>,
    saving: Option<Arc<Saving<S>>>,
}

struct Saving<S> {
    save: Box<Save<S>>,
    load: Box<Load<S>>,
}

const UNSAVABLE: &str = "its state cannot be saved, as it was not given `Function::saving`";

impl<S: Send + 'static> State for HostState<S> {
    fn update(&mut self, args: &[Value<'_>], give: Give<'_>) -> Outcome {
        (self.steps.update)(&mut self.state, args, give)
    }

    fn merge(&mut self, other: &dyn State) -> Outcome {
        let other: &Self = (other as &dyn Any)
            .downcast_ref()
            .ok_or("its states differ in type")?;
        (self.steps.merge)(&mut self.state, &other.state);
        Ok(())
    }

    fn finish(&mut self, give: Give<'_>) -> Outcome {
        (self.steps.finish)(&mut self.state, give)
    }

    fn save(&self) -> Outcome<Vec<u8>> {
        Ok((self.saving.as_ref().ok_or(UNSAVABLE)?.save)(&self.state))
    }

    fn load(&mut self, saved: &[u8]) -> Outcome {
        self.state = (self.saving.as_ref().ok_or(UNSAVABLE)?.load)(saved)?;
        Ok(())
    }
}
