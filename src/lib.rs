//! Streaming SQL for logs, compiled to machine code.
