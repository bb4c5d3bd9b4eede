//! The circuit breaker, which suspends an agent that keeps failing.
