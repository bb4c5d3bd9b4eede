//! Support tickets as a model would write them, for answers and for tool arguments.

/// The schema of one ticket.
pub const SCHEMA: &str = include_str!("../../inputs/ticket.schema.json");
const LINES: &str = include_str!("../../inputs/tickets.jsonl");

/// One ticket, of about 300 bytes.
pub fn one() -> String {
    LINES.lines().take(1).collect()
}

/// An array of tickets, of about `bytes` bytes.
pub fn many(bytes: usize) -> String {
    let count = bytes * LINES.lines().count() / LINES.len();
    let tickets: Vec<_> = LINES.lines().cycle().take(count).collect();
    format!("[{}]", tickets.join(", "))
}
