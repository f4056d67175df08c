//! Labels, branches and variables.

use cranelift::prelude::*;

use super::{Asm, Flag, Operand, Reach, Word};

/// A place in the code. Every jump to it is emitted before it is placed, unless it heads a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label {
    block: Block,
    /// How often it is reached at most.
    reach: Reach,
}

/// A word that is set on several paths.
#[derive(Clone, Copy)]
pub struct Local<'f> {
    asm: &'f Asm<'f>,
    variable: Variable,
}

impl<'f> Asm<'f> {
    pub fn label(&self) -> Label {
        Label {
            block: self.build(FunctionBuilder::create_block),
            reach: Reach::Often,
        }
    }

    /// A label whose code is kept out of the hot path's way.
    pub fn rare_label(&self) -> Label {
        Label {
            reach: Reach::Rarely,
            ..self.label()
        }
    }

    fn note_edge(&self, to: Label) {
        let mut reached = self.reached.borrow_mut();
        let reach = reached.entry(to.block).or_insert(Reach::Never);
        *reach = (*reach).max(self.reach.get().min(to.reach));
    }

    pub fn goto(&self, label: Label) {
        if self.is_reached() {
            self.note_edge(label);
            self.build(|builder| builder.ins().jump(label.block, &[]));
            self.reach.set(Reach::Never);
        }
    }

    pub fn branch(&self, flag: Flag<'f>, yes: Label, no: Label) {
        match flag.state {
            Err(flag) if self.is_reached() && yes != no => {
                self.note_edge(yes);
                self.note_edge(no);
                self.build(|builder| builder.ins().brif(flag, yes.block, &[], no.block, &[]));
                self.reach.set(Reach::Never);
            }
            known => self.goto(if known == Ok(false) { no } else { yes }),
        }
    }

    pub fn goto_if(&self, flag: Flag<'f>, label: Label) {
        if flag.state != Ok(false) {
            let next = self.label();
            self.branch(flag, label, next);
            self.place(next);
        }
    }

    pub fn goto_unless(&self, flag: Flag<'f>, label: Label) {
        if flag.state != Ok(true) {
            let next = self.label();
            self.branch(flag, next, label);
            self.place(next);
        }
    }

    /// What is emitted next is at `label`. The code before it falls through.
    pub fn place(&self, label: Label) {
        self.enter(label);
        if self.is_reached() {
            self.build(|builder| builder.seal_block(label.block));
        }
    }

    /// A label here, for later code to jump back to.
    pub fn loop_head(&self) -> Label {
        let head = self.label();
        self.enter(head);
        head
    }

    fn enter(&self, label: Label) {
        self.goto(label);
        let reach = self
            .reached
            .borrow()
            .get(&label.block)
            .copied()
            .unwrap_or(Reach::Never);
        self.reach.set(reach);
        self.build(|builder| match reach {
            Reach::Never => {}
            Reach::Rarely => {
                builder.switch_to_block(label.block);
                builder.set_cold_block(label.block);
            }
            Reach::Often => builder.switch_to_block(label.block),
        });
    }

    pub fn when(&self, flag: Flag<'f>, then: impl FnOnce()) {
        self.conditional(flag, self.label(), then);
    }

    /// As [`Self::when`], for what seldom happens.
    pub fn rarely(&self, flag: Flag<'f>, then: impl FnOnce()) {
        self.conditional(flag, self.rare_label(), then);
    }

    fn conditional(&self, flag: Flag<'f>, inside: Label, then: impl FnOnce()) {
        match flag.state {
            _ if !self.is_reached() => {}
            Ok(false) => {}
            Ok(true) => then(),
            Err(_) => {
                let after = self.label();
                self.branch(flag, inside, after);
                self.place(inside);
                then();
                self.place(after);
            }
        }
    }

    /// Emits `then` at `label` if anything jumps there. The code before must not fall through.
    pub fn at(&self, label: Label, then: impl FnOnce()) {
        self.place(label);
        if self.is_reached() {
            then();
        }
    }

    /// A variable that must be set before it is read.
    pub fn declare(&'f self) -> Local<'f> {
        Local {
            asm: self,
            variable: self.build(|builder| builder.declare_var(types::I64)),
        }
    }

    pub fn local(&'f self, initial: impl Operand<'f>) -> Local<'f> {
        let local = self.declare();
        local.set(initial);
        local
    }
}

impl<'f> Local<'f> {
    pub fn set(self, operand: impl Operand<'f>) {
        if self.asm.is_reached() {
            let value = operand.word(self.asm).value();
            self.asm
                .build(|builder| builder.def_var(self.variable, value));
        }
    }

    pub fn get(self) -> Word<'f> {
        Word::of(self.asm, self.settled().value())
    }

    /// As [`Self::get`], for a variable that is not set again while the word is in use. It costs
    /// nothing if the word is never used.
    pub fn settled(self) -> Word<'f> {
        Word::lazy(self.asm, self.variable)
    }
}
