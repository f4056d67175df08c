//! The `weir` program.

use weir::cli::{Allocator, Connect};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[cfg(feature = "kafka")]
const KAFKA: Option<Connect> = Some(|builder, settings, notify| {
    let kafka = weir_kafka::Kafka::default().on_notice(notify);
    builder.broker((settings.iter()).fold(kafka, |kafka, (name, value)| kafka.set(name, value)))
});
#[cfg(not(feature = "kafka"))]
const KAFKA: Option<Connect> = None;

fn main() -> std::process::ExitCode {
    Allocator::start_frugal();
    weir::cli::main(KAFKA)
}
