//! IP addresses and networks. Text that is not an address, such as a host name, gives NULL.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use super::call::{Call, Outcome, prepared, quoted};
use crate::value::Value;

/// An address, perhaps with a port or a scope. One of IPv4 written as IPv6 is of IPv4.
fn address(text: &str) -> Option<IpAddr> {
    let bare = text.split('%').next().unwrap_or(text).trim();
    let with_port = || Some(text.parse::<SocketAddr>().ok()?.ip());
    let address: IpAddr = bare.parse().ok().or_else(with_port)?;
    Some(address.to_canonical())
}

fn width(address: IpAddr) -> u32 {
    if address.is_ipv4() { 32 } else { 128 }
}

/// The address with all but its first `prefix` bits cleared.
fn masked(address: IpAddr, prefix: u32) -> IpAddr {
    let cleared = width(address).saturating_sub(prefix);
    let mask = u128::MAX.checked_shl(cleared).unwrap_or(0);
    match address {
        IpAddr::V4(address) => Ipv4Addr::from_bits(address.to_bits() & mask as u32).into(),
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & mask).into(),
    }
}

pub struct Network {
    first: IpAddr,
    prefix: u32,
}

impl Network {
    /// Reads `10.0.0.0/8`, or a lone address.
    pub fn parse(text: &str) -> Result<Self, String> {
        let read = || {
            let (first, prefix) = text.split_once('/').unwrap_or((text, ""));
            let first: IpAddr = first.trim().parse().ok()?;
            let prefix = match text.contains('/') {
                true => prefix.trim().parse().ok()?,
                false => width(first),
            };
            let first = masked(first, prefix);
            (prefix <= width(first)).then_some(Self { first, prefix })
        };
        read().ok_or_else(|| format!("{} is not a network, such as 10.0.0.0/8", quoted(text)))
    }
}

pub fn contains(call: Call<'_>) -> Outcome<'_> {
    let (network, text) = call.take()?;
    let network = prepared(call.cache, [network], || Network::parse(network))?;
    let holds = |address| Value::Boolean(masked(address, network.prefix) == network.first);
    Ok(address(text).map_or(Value::Null, holds))
}

pub fn network_of(call: Call<'_>) -> Outcome<'_> {
    let (text, prefix, prefix_of_v6): (&str, i64, Option<i64>) = call.take()?;
    let Some(address) = address(text) else {
        return Ok(Value::Null);
    };
    let prefix = prefix_of_v6.filter(|_| address.is_ipv6()).unwrap_or(prefix);
    let prefix = prefix.clamp(0, width(address).into()) as u32;
    call.display(format_args!("{}/{prefix}", masked(address, prefix)))
}

pub fn is_address(call: Call<'_>) -> Outcome<'_> {
    Ok(Value::Boolean(address(call.take()?).is_some()))
}

pub fn family(call: Call<'_>) -> Outcome<'_> {
    let family = |address: IpAddr| Value::Integer(if address.is_ipv4() { 4 } else { 6 });
    Ok(address(call.take()?).map_or(Value::Null, family))
}

pub fn is_private(call: Call<'_>) -> Outcome<'_> {
    let is_private = address(call.take()?).map(|address| match address {
        IpAddr::V4(it) => it.is_private() || it.is_loopback() || it.is_link_local(),
        IpAddr::V6(it) => it.is_unique_local() || it.is_loopback() || it.is_unicast_link_local(),
    });
    Ok(is_private.map_or(Value::Null, Value::Boolean))
}

pub fn to_integer(call: Call<'_>) -> Outcome<'_> {
    Ok(match address(call.take()?) {
        Some(IpAddr::V4(address)) => Value::Integer(address.to_bits().into()),
        _ => Value::Null,
    })
}

pub fn from_integer(call: Call<'_>) -> Outcome<'_> {
    match call.take::<i64>()?.try_into() {
        Ok(bits) => call.display(Ipv4Addr::from_bits(bits)),
        Err(_) => Ok(Value::Null),
    }
}
