//! The program that `weir compile` copies, and adds a query to.

use weir::cli::Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> std::process::ExitCode {
    Allocator::start_frugal();
    weir::cli::binary::main()
}
