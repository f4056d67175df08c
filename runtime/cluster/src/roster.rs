//! Who the nodes are, and which of them this one is.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;
use std::{fmt, io};

use weir_runtime::{Error, Result};

/// The nodes of a cluster, as one of them sees it.
#[derive(Clone, Debug)]
pub struct Roster {
    pub(crate) addresses: Vec<String>,
    pub(crate) own: usize,
    pub(crate) token: Token,
    pub(crate) timeout: Duration,
}

/// The secret that the nodes share. It is empty if there is none.
#[derive(Clone, Default)]
pub struct Token(pub(crate) Vec<u8>);

impl Token {
    /// Where the command line finds it.
    pub const VARIABLE: &str = "WEIR_CLUSTER_TOKEN";

    pub fn new(secret: impl Into<Vec<u8>>) -> Self {
        Self(secret.into())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token")
    }
}

impl Roster {
    /// `timeout` is how long to wait for a node that has not started, or that has fallen silent.
    pub fn new(
        addresses: Vec<String>,
        own: usize,
        token: Token,
        timeout: Duration,
    ) -> Result<Self> {
        let roster = Self {
            addresses,
            own,
            token,
            timeout,
        };
        roster.check().map_err(Error::Usage)?;
        Ok(roster)
    }

    fn check(&self) -> Result<(), String> {
        let (own, count) = (self.own, self.addresses.len());
        if own >= count {
            return Err(format!(
                "there is no node {own}: the cluster has {count}, and they are numbered from 0"
            ));
        }
        for (node, address) in self.addresses.iter().enumerate() {
            let port = address.rsplit_once(':').filter(|it| !it.0.is_empty());
            if !port.is_some_and(|(_, port)| port.parse::<u16>().is_ok_and(|port| port > 0)) {
                return Err(format!("write a node as HOST:PORT, and not `{address}`"));
            }
            if self.addresses[..node].contains(address) {
                return Err(format!("{address} is in the cluster twice"));
            }
            if self.token.0.is_empty() && self.resolve(node).is_err() {
                return Err(format!(
                    "{address} is not on loopback, so the nodes need a shared secret; \
                     set {} to the same text on each",
                    Token::VARIABLE
                ));
            }
        }
        Ok(())
    }

    pub fn own(&self) -> usize {
        self.own
    }

    /// Where a node may be. Without a token, that is never off loopback.
    pub(crate) fn resolve(&self, node: usize) -> io::Result<Vec<SocketAddr>> {
        let found = Vec::from_iter(self.addresses[node].to_socket_addrs()?);
        match self.token.0.is_empty() && !found.iter().all(|it| it.ip().is_loopback()) {
            true => Err(io::Error::other("it is not on loopback")),
            false => Ok(found),
        }
    }

    /// What a message calls a node.
    pub(crate) fn name(&self, node: usize) -> String {
        format!("node {node} ({})", self.addresses[node])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_its_nodes() {
        for (addresses, own, token, complaint) in [
            ("127.0.0.1:1,[::1]:2", 1, "", None),
            ("127.0.0.1:1,192.0.2.1:1", 0, "secret", None),
            ("127.0.0.1:1,192.0.2.1:1", 0, "", Some("not on loopback")),
            ("0.0.0.0:1", 0, "", Some("not on loopback")),
            ("127.0.0.1:1", 1, "", Some("no node 1")),
            ("127.0.0.1:1,127.0.0.1:1", 0, "", Some("twice")),
            ("127.0.0.1", 0, "", Some("HOST:PORT")),
            ("127.0.0.1:0", 0, "", Some("HOST:PORT")),
        ] {
            let list = addresses.split(',').map(String::from).collect();
            match (
                Roster::new(list, own, Token::new(token), Duration::ZERO),
                complaint,
            ) {
                (Ok(roster), None) => assert!(!format!("{roster:?}").contains("115")),
                (Err(error), Some(part)) => assert!(error.to_string().contains(part), "{error}"),
                (outcome, _) => panic!("{addresses}: {outcome:?}"),
            }
        }
    }
}
