//! How helpers run the user's code: its answer goes to `result`, and its failure ends the run.

use super::Context;
use crate::udx::{Accumulation, Give, Linked, Outcome, State, conform};
use crate::value::{Cell, Value};

impl Context {
    #[inline]
    pub(super) fn call_user(&mut self, id: usize, args: &[Value<'_>]) -> u64 {
        self.run_user(id, |linked, give| linked.call(args, give))
    }

    /// Runs `step` on the state in `slot`, which is made first if there is none.
    #[inline]
    pub(super) fn with_state(
        &mut self,
        id: usize,
        slot: &mut Option<Box<Accumulation>>,
        step: impl FnOnce(&mut dyn State, Give<'_>) -> Outcome,
    ) -> u64 {
        let was_empty = slot.is_none();
        let goes_on = self.run_user(id, |linked, give| match slot {
            Some(it) => step(it.state_mut(), give),
            None => step(slot.insert(Box::new(linked.start()?)).state_mut(), give),
        });
        if was_empty && slot.is_some() {
            self.host.grown += Accumulation::BYTES as isize;
        }
        goes_on
    }

    /// Returns 0 if the function has failed.
    #[inline]
    fn run_user(&mut self, id: usize, run: impl FnOnce(&Linked, Give<'_>) -> Outcome) -> u64 {
        let (host, result) = (&mut self.host, &mut self.result);
        let environment = &*host.environment;
        *result = Cell::default();
        let outcome = environment.functions.run(id, |linked| {
            let mut answered = Ok(());
            run(linked, &mut |row| {
                let (types, calendar) = (&linked.function.results, &environment.calendar);
                answered = conform(row, types, calendar, &mut host.scratch, |_, value| {
                    *result = host.arena.cell(value);
                });
            })?;
            answered
        });
        self.pause_if_full();
        outcome.map_err(|error| self.fail(error)).is_ok().into()
    }
}
