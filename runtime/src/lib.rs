//! Runs the compiled programs of weir: sources, formats, operators and sinks.
