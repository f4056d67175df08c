//! Requests about tables that the host holds.

use crate::hosted::{self, Hosting, Shape};
use crate::{Builder, Error};

impl Builder {
    /// Takes the script's last statement for a request about [tables that the host holds](hosted).
    /// The statements before it only declare.
    pub fn hosting(mut self, hosting: Hosting) -> Self {
        self.inputs.allow_pushes = true;
        self.plan_settings.is_followed = hosting.purpose != hosted::Purpose::Snapshot;
        self.plan_settings.hosting = Some(hosting);
        self
    }

    /// What the host must push to the sessions of such a request, and how to read their rows.
    pub fn shape(&mut self) -> Result<Shape, Error> {
        self.plan_settings.parameters = self.options.parameters.clone().into_iter().collect();
        hosted::shape(&self.sql, &self.plan_settings).map_err(Error::Query)
    }
}
