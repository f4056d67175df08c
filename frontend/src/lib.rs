//! The SQL lexer, grammar and binder of weir.
