//! An answer against a JSON Schema, beside parsing it into a tree and validating that.

use std::error::Error;
use std::hint::black_box;

use elitea_policy::contract::OutputContract;
use harness::{ours, peer, tickets};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let contract_of =
        |schema: &Value| OutputContract::new(&json!({"type": "json_schema", "schema": schema}));
    let ticket: Value = serde_json::from_str(tickets::SCHEMA)?;
    let list = json!({"type": "array", "items": ticket});
    for (size, schema, answer) in [
        ("300 B", &ticket, tickets::one()),
        ("100 KiB", &list, tickets::many(100 << 10)),
    ] {
        let row = format!("JSON Schema answer, {size}, Rust");
        let (contract, validator) = (contract_of(schema)?, jsonschema::validator_for(schema)?);
        let in_place = || contract.validate(black_box(&answer)).valid;
        let by_tree =
            || serde_json::from_str(black_box(&answer)).is_ok_and(|tree| validator.is_valid(&tree));
        ours(&row).answer(in_place()).time(in_place);
        peer(&row, "jsonschema + serde_json")
            .target("2x")
            .answer(by_tree())
            .time(by_tree);
    }
    Ok(())
}
