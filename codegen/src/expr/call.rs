//! Casts and function calls.

use weir_ir::{CastMode, Expr, Function, Kind, Kinds, Type};
use weir_runtime::kernel::{CallSite, Helper};

use super::Scope;
use crate::asm::field;
use crate::group::{canonical, hash};
use crate::val::{Join, Val};

impl<'f> Scope<'f> {
    /// Calls the runtime's implementation of `function`, whose result is among `kinds`.
    pub fn call(
        &mut self,
        function: Function,
        args: &[Val<'f>],
        on_fault: CastMode,
        kinds: impl Into<Kinds>,
    ) -> Val<'f> {
        let asm = self.asm;
        if !asm.is_reached() {
            return Val::null(asm);
        }
        let site = CallSite {
            index: self.call_sites,
            function,
            arguments: args.len() as u16,
            on_fault,
        };
        self.call_sites = self.call_sites.wrapping_add(1);
        let goes_on = asm.call(
            Helper::Call,
            &[
                asm.word(site.to_word()),
                Val::spill(asm, args),
                self.position,
            ],
        );
        asm.goto_if(goes_on.eq(0), self.rejected);
        Val::load(field!(asm, result), kinds)
    }

    pub(super) fn plain_call(&mut self, function: Function, expr: &Expr) -> Val<'f> {
        let args = self.values(&expr.args);
        self.call(function, &args, CastMode::Strict, expr.ty.kinds())
    }

    pub(super) fn function(&mut self, function: Function, expr: &Expr) -> Val<'f> {
        use Function as F;
        let has_fixed_width = expr.args.len() == 2 && expr.args[0].is_constant();
        match function {
            F::Contains | F::StartsWith | F::EndsWith => self.truth(expr),
            F::DateTrunc | F::DateTruncEnd | F::TimeBucket | F::TimeBucketEnd
                if has_fixed_width =>
            {
                self.period(function, &expr.args)
            }
            F::Upper | F::Lower | F::Length if Type::Varchar.admits(expr.args[0].ty) => {
                self.on_ascii(function, expr)
            }
            F::GroupKey => {
                let value = self.value(&expr.args[0]);
                canonical(self, value, expr.ty)
            }
            F::KeyHash => Val::of(Kind::Integer, hash(self.asm, &self.values(&expr.args))),
            F::JoinKey => {
                let (mut value, mut join) = (self.value(&expr.args[0]), Join::new(self.asm));
                value.case(Kind::Text, |text| {
                    // Most text shows by its first byte that it spells no number.
                    self.asm.when(
                        (text.bits.load_bytes(1) - b'-').not_below(b':' - b'-'),
                        || join.give(text),
                    );
                    join.give(self.call(
                        function,
                        &[text],
                        CastMode::Strict,
                        (Kinds::NUMBERS - Kind::Decimal) | Kind::Text,
                    ));
                });
                join.give(value);
                join.finish()
            }
            F::InferTimestamp | F::InferNumber => {
                let (mut value, mut join) = (self.value(&expr.args[0]), Join::new(self.asm));
                value.case(Kind::Text, |text| {
                    let mut kinds = (Kinds::NUMBERS - Kind::Decimal) | Kind::Null;
                    if function == F::InferTimestamp {
                        self.read_time(text, &mut join);
                        kinds = Kind::Timestamp.into();
                    }
                    join.give(self.call(function, &[text], CastMode::Strict, kinds | Kind::Text));
                });
                join.give(value);
                join.finish()
            }
            _ => self.plain_call(function, expr),
        }
    }

    pub(super) fn cast(&mut self, expr: &Expr, mode: CastMode) -> Val<'f> {
        let (asm, ty) = (self.asm, expr.ty);
        let (mut value, mut join) = (self.value(&expr.args[0]), Join::new(asm));
        let may_be_read_already = value.kinds.contains(Kind::Timestamp);
        let unchanged = if let Type::Decimal { .. } = ty {
            Kind::Null.into()
        } else {
            ty.kinds()
        };
        value.case(unchanged, |same| join.give(same));
        let (original, otherwise) = (value, asm.rare_label());
        let mut args = vec![original];
        match ty {
            Type::Double => join.give(Val::double(value.to_real(otherwise, drop))),
            Type::Varchar => value.case(Kinds::SPANS, |span| {
                join.give(Val::new(Kind::Text, span.bits, span.extra))
            }),
            Type::Timestamp => {
                value.case(Kind::Integer, |epoch| {
                    self.read_epoch(epoch.bits, &mut join, otherwise)
                });
                if !may_be_read_already {
                    self.read_time(value.require(Kind::Text, otherwise), &mut join);
                }
            }
            Type::Decimal { precision, scale } => {
                let decimal = value.require(Kind::Decimal, otherwise);
                let limit = 10i64.pow(precision.min(18).into()) - 1;
                asm.goto_if(decimal.extra.ne(scale), otherwise);
                asm.goto_if((decimal.bits + limit).not_below(2 * limit + 1), otherwise);
                join.give(decimal);
                args.extend(
                    [precision, scale].map(|digits| Val::of(Kind::Integer, asm.word(digits))),
                );
            }
            _ => {}
        }
        asm.place(otherwise);
        join.give(self.call(conversion(ty), &args, mode, ty.kinds()));
        join.finish()
    }
}

fn conversion(ty: Type) -> Function {
    match ty {
        Type::Boolean => Function::ToBoolean,
        Type::BigInt => Function::ToBigInt,
        Type::Double => Function::ToDouble,
        Type::Decimal { .. } => Function::ToDecimal,
        Type::Number => Function::ToNumber,
        Type::Timestamp => Function::ToTimestamp,
        Type::Date => Function::ToDate,
        Type::Interval => Function::ToInterval,
        Type::Json => Function::ToJson,
        Type::Varchar | Type::Any | Type::Null => Function::ToVarchar,
    }
}
