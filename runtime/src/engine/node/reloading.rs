//! Loads the lookups of a followed run again, on every node, when node 0 sees their files change.

use std::collections::HashMap;

use super::Node;
use super::placement::fed_by;
use super::post::{Call, Flow, Rest};
use super::reading::Cursor;
use super::sharing::{Means, Sharing};
use crate::engine::reload::LookupFiles;
use crate::engine::worker::Desk;

/// Only node 0 has one.
pub struct Reloading {
    pub files: LookupFiles,
    pub has_called: bool,
}

impl Node<'_> {
    pub(super) fn call_for_reload(&mut self) -> Flow<()> {
        if let Some(reloading) = self.reloading.as_mut().filter(|it| !it.has_called)
            && !self.stopper.is_stopped()
            && reloading.files.have_changed()
        {
            reloading.has_called = true;
            self.post.call(Call::Rest(Rest::Reload))?;
        }
        Ok(())
    }

    /// The nodes are at rest. Node 0 alone reads the files, as the others' may not have changed yet.
    pub(super) fn reload(&mut self) -> Flow<()> {
        let program = self.run.code.program;
        self.run.empty_lookups(self.crew.desks.len())?;
        for (index, desk) in self.crew.desks.iter_mut().enumerate() {
            let old = std::mem::replace(desk.get_mut(), Desk::new(program, index));
            desk.get_mut().border = old.border;
        }
        let mut inputs = HashMap::new();
        if let Some(reloading) = &mut self.reloading {
            inputs.extend(reloading.files.take_inputs());
            reloading.has_called = false;
        }
        for reading in (self.readings.iter_mut()).filter(|it| program.is_lookup_source(it.source)) {
            let means = Means {
                id: reading.source,
                inputs: inputs.remove(&reading.source).unwrap_or_default(),
                place: None,
                base: 0,
                is_shared: false,
            };
            let (sharing, supply) = Sharing::new(&self.run.code, means, &mut self.post)?;
            self.feed.remove(reading.source);
            supply.into_iter().for_each(|it| self.feed.add(it));
            (reading.sharing, reading.cursor) = (sharing, Cursor::default());
            reading.scatter.renew(&mut self.post);
            for lane in &mut reading.scatter.lanes {
                if let Some((old, id)) =
                    (lane.groups.take()).zip(fed_by(program.pipeline(lane.pipeline)))
                {
                    let [_, meter] = old.meters;
                    lane.groups = self.run.split_aggregate(id, meter)?;
                }
            }
        }
        for (_, scatter) in &mut self.lookups {
            scatter.renew(&mut self.post);
            if self.post.node != 0 {
                self.post.close(scatter.channel);
            }
        }
        Ok(())
    }
}
