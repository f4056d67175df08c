//! What is said to a process: a JSON array of arguments on each line, and a JSON value in return.

use std::sync::Arc;

use weir_ir::{Body, Role, Type, Udx};

use super::process::{Process, TOO_MANY};
use super::{Give, Outcome};
use crate::function::shown;
use crate::value::Value;
use crate::value::json::{self, Node};

pub struct Conversation {
    function: Arc<Udx>,
    process: Process,
    /// The lines that have not been sent yet, and their number.
    request: String,
    asked: usize,
    received: Vec<u8>,
}

impl Conversation {
    pub fn start(function: &Arc<Udx>) -> Outcome<Self> {
        let Body::Process { command, timeout } = &function.body else {
            return Err("it is not a process".into());
        };
        let process = Process::start(command, *timeout);
        Ok(Self {
            function: function.clone(),
            process: process.map_err(|error| format!("its process did not start: {error}"))?,
            request: String::new(),
            asked: 0,
            received: Vec::new(),
        })
    }

    /// Adds a line to those that [`Self::answers`] will send.
    pub fn ask(&mut self, args: &[Value<'_>]) {
        let request = &mut self.request;
        if let (Role::Aggregate, [Value::Json(rows)]) = (self.function.role, args) {
            request.push_str(rows);
        } else {
            request.push('[');
            // A group with no rows has a NULL in place of their list.
            let args = args
                .iter()
                .filter(|_| self.function.role != Role::Aggregate);
            for (index, &value) in args.enumerate() {
                request.push_str(if index > 0 { "," } else { "" });
                json::write(value, request);
            }
            request.push(']');
        }
        request.push('\n');
        self.asked += 1;
    }

    /// Sends what has been asked, and waits for all the answers.
    pub fn answers(&mut self) -> Outcome<Answers<'_>> {
        let (request, asked) = (self.request.as_bytes(), std::mem::take(&mut self.asked));
        self.received.clear();
        let outcome = self.process.exchange(request, asked, &mut self.received);
        self.request.clear();
        outcome.and_then(|()| self.read())
    }

    /// Ends the input. Only a transform may have more to say.
    pub fn finish(&mut self, give: Give<'_>) -> Outcome {
        self.received.clear();
        self.process.finish(&mut self.received)?;
        if self.function.role != Role::Transform && !self.received.is_empty() {
            return Err(TOO_MANY.into());
        }
        let mut answers = self.read()?;
        (0..answers.lines.clone().count()).try_for_each(|_| answers.next(give))
    }

    fn read(&self) -> Outcome<Answers<'_>> {
        let text = simdutf8::basic::from_utf8(&self.received);
        Ok(Answers {
            function: &self.function,
            lines: text
                .map_err(|_| "its process wrote text that is not UTF-8")?
                .lines(),
            scratch: vec![String::new(); self.function.results.len()],
        })
    }
}

pub struct Answers<'a> {
    function: &'a Udx,
    lines: std::str::Lines<'a>,
    /// By result.
    scratch: Vec<String>,
}

impl Answers<'_> {
    /// Gives the value, or the rows, of the next line.
    pub fn next(&mut self, give: Give<'_>) -> Outcome {
        let line = self.lines.next().unwrap_or_default();
        let nonsense = |wanted: &str| {
            format!(
                "its process answered {}, which is not {wanted}",
                shown(Value::Text(line))
            )
        };
        let answer = json::validate(line).ok_or_else(|| nonsense("JSON"))?;
        let (answer, types) = (Node(&answer), &self.function.results);
        if self.function.role != Role::Transform {
            give(&[value(answer, types[0], &mut self.scratch[0])]);
            return Ok(());
        }
        let (mut is_sound, mut cells) = (answer.is_array(), Vec::new());
        answer.each_element(|row| {
            cells.clear();
            row.each_element(|cell| cells.push(cell));
            is_sound &= row.is_array() && cells.len() == types.len();
            if is_sound {
                let typed = cells.iter().zip(types).zip(&mut self.scratch);
                give(&Vec::from_iter(
                    typed.map(|((&cell, &ty), scratch)| value(cell, ty, scratch)),
                ));
            }
        });
        let wanted = || {
            nonsense(&format!(
                "an array of rows, each an array of {} values",
                types.len()
            ))
        };
        is_sound.then_some(()).ok_or_else(wanted)
    }
}

fn value<'a>(node: Node<'a>, ty: Type, scratch: &'a mut String) -> Value<'a> {
    scratch.clear();
    match (node.value(scratch), ty) {
        (Value::Null, _) => Value::Null,
        (_, Type::Json) => Value::Json(node.0),
        // The digits say more than the nearest double does.
        (Value::Double(_), Type::Decimal { .. } | Type::Varchar) => Value::Text(node.0),
        (value, _) => value,
    }
}
