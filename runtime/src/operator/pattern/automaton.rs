//! Compiles a pattern to a nondeterministic automaton whose edges are in order of preference.
//!
//! The pattern is first written out as instructions. Every run of those that takes no row is then
//! followed here, once, so a search only ever moves from one state that waits to the next.

use std::collections::HashSet;

use weir_ir::{Action, Pattern};

use crate::{Error, Result};

/// How many instructions may be visited in finding the edges.
const MAX_WORK: usize = 4_000_000;

pub type NodeId = usize;

pub struct Automaton {
    pub nodes: Vec<Node>,
    /// Where an attempt begins: at a partition's first row, and at any other.
    pub starts: [Vec<Edge>; 2],
}

pub struct Node {
    pub wait: Wait,
    /// Where to go once the wait is over.
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Row(Label),
    Signal(usize),
    EndOfInput,
}

/// What a matched row is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label {
    pub variable: usize,
    pub is_excluded: bool,
}

pub struct Edge {
    pub actions: Vec<Action>,
    /// With none, the match is complete. Such an edge is the last of its list.
    pub to: Option<NodeId>,
}

/// Each goes on to the next, unless it names others by their indexes.
#[derive(Clone, Copy)]
enum Instruction {
    Wait(NodeId),
    Act(Action),
    /// The first is preferred.
    Fork(usize, usize),
    Jump(usize),
    /// Begins an optional repetition.
    Enter,
    /// Ends it, and leaves for this instruction if it took no row.
    Leave(usize),
    AtStart,
    AtEnd,
}

/// A way through the instructions that has taken no row.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Path {
    at: usize,
    /// How many of the repetitions that it is in began on the way.
    entered: u32,
    needs_end: bool,
    actions: Vec<Action>,
}

/// The node of every path that is complete but for `$`.
const END_NODE: NodeId = 0;

struct Assembler {
    code: Vec<Instruction>,
    /// What each node waits for, and the instruction after it.
    waits: Vec<(Wait, usize)>,
    work: usize,
}

impl Automaton {
    pub fn new(pattern: &Pattern) -> Result<Self> {
        let mut assembler = Assembler {
            code: Vec::new(),
            waits: vec![(Wait::EndOfInput, 0)],
            work: 0,
        };
        assembler.emit(pattern, false);
        assembler.waits[END_NODE].1 = assembler.code.len();
        let starts = [assembler.edges(0, true)?, assembler.edges(0, false)?];
        let waits = std::mem::take(&mut assembler.waits);
        let node = |(wait, next)| {
            let edges = assembler.edges(next, false)?;
            Ok(Node { wait, edges })
        };
        let nodes = waits.into_iter().map(node).collect::<Result<_>>()?;
        Ok(Self { nodes, starts })
    }
}

impl Assembler {
    fn emit(&mut self, pattern: &Pattern, is_excluded: bool) {
        match *pattern {
            Pattern::Variable(variable) => self.wait(Wait::Row(Label {
                variable,
                is_excluded,
            })),
            Pattern::Signal(timer) => self.wait(Wait::Signal(timer)),
            Pattern::Act(action) => self.code.push(Instruction::Act(action)),
            Pattern::Start => self.code.push(Instruction::AtStart),
            Pattern::End => self.code.push(Instruction::AtEnd),
            Pattern::Excluded(ref pattern) => self.emit(pattern, true),
            Pattern::Sequence(ref parts) => {
                parts.iter().for_each(|part| self.emit(part, is_excluded))
            }
            Pattern::Either(ref choices) => self.either(choices, is_excluded),
            Pattern::Repeat {
                ref pattern,
                min,
                max,
                greedy,
            } => {
                (0..min).for_each(|_| self.emit(pattern, is_excluded));
                self.optional(
                    pattern,
                    max.map(|max| max.saturating_sub(min)),
                    greedy,
                    is_excluded,
                );
            }
        }
    }

    fn wait(&mut self, wait: Wait) {
        self.code.push(Instruction::Wait(self.waits.len()));
        self.waits.push((wait, self.code.len()));
    }

    /// Leaves room for an instruction that names one not yet written.
    fn gap(&mut self) -> usize {
        self.code.push(Instruction::Jump(self.code.len() + 1));
        self.code.len() - 1
    }

    fn either(&mut self, choices: &[Pattern], is_excluded: bool) {
        let mut exits = Vec::new();
        for (index, choice) in choices.iter().enumerate() {
            let fork = self.gap();
            self.emit(choice, is_excluded);
            if index + 1 < choices.len() {
                exits.push(self.gap());
                self.code[fork] = Instruction::Fork(fork + 1, self.code.len());
            }
        }
        for exit in exits {
            self.code[exit] = Instruction::Jump(self.code.len());
        }
    }

    /// Up to `count` repetitions, or any number.
    fn optional(&mut self, pattern: &Pattern, count: Option<u32>, greedy: bool, is_excluded: bool) {
        let mut gaps = Vec::new();
        for _ in 0..count.unwrap_or(1) {
            let fork = self.gap();
            self.code.push(Instruction::Enter);
            self.emit(pattern, is_excluded);
            gaps.push((fork, self.gap()));
        }
        if count.is_none() {
            self.code.push(Instruction::Jump(gaps[0].0));
        }
        let exit = self.code.len();
        for (fork, leave) in gaps {
            self.code[leave] = Instruction::Leave(exit);
            self.code[fork] = match greedy {
                true => Instruction::Fork(fork + 1, exit),
                false => Instruction::Fork(exit, fork + 1),
            };
        }
    }

    /// Follows every path from an instruction, the preferred ones first.
    fn edges(&mut self, at: usize, is_at_start: bool) -> Result<Vec<Edge>> {
        let (mut edges, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = vec![Path {
            at,
            ..Path::default()
        }];
        while let Some(mut path) = pending.pop() {
            self.work += 1 + path.actions.len();
            if self.work > MAX_WORK {
                let why = "the pattern has too many optional parts; use smaller counts";
                return Err(Error::Limit(why.into()));
            }
            if !seen.insert(path.clone()) {
                continue;
            }
            let instruction = self.code.get(path.at).copied();
            path.at += 1;
            let to = match instruction {
                None => path.needs_end.then_some(END_NODE),
                Some(Instruction::Wait(node)) if !path.needs_end => Some(node),
                Some(Instruction::Wait(_)) => continue,
                Some(Instruction::AtStart) if !is_at_start => continue,
                Some(instruction) => {
                    path.step(instruction, &mut pending);
                    continue;
                }
            };
            edges.push(Edge {
                actions: path.actions,
                to,
            });
            if to.is_none() {
                break;
            }
        }
        Ok(edges)
    }
}

impl Path {
    /// Adds to `pending` what becomes of the path by the instruction that it has just passed.
    fn step(mut self, instruction: Instruction, pending: &mut Vec<Self>) {
        match instruction {
            Instruction::Act(action) => self.actions.push(action),
            Instruction::Fork(preferred, other) => {
                pending.push(Self {
                    at: other,
                    ..self.clone()
                });
                self.at = preferred;
            }
            Instruction::Jump(to) => self.at = to,
            Instruction::Enter => self.entered += 1,
            Instruction::Leave(exit) if self.entered > 0 => {
                (self.at, self.entered) = (exit, self.entered - 1)
            }
            Instruction::AtEnd => self.needs_end = true,
            Instruction::Leave(_) | Instruction::AtStart | Instruction::Wait(_) => {}
        }
        pending.push(self);
    }
}
