//! The approval decision in Rego, on the virtual machine of regorus.

use std::error::Error;

use harness::decisions::{ROW, Workload, measure};
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::vm::RegoVM;
use regorus::{Engine, Value};
use serde_json::json;

const RULE: &str = "data.approval.required";

fn main() -> Result<(), Box<dyn Error>> {
    let workload = Workload::load()?;
    let mut data = json!({});
    for tool in &workload.tools {
        data["categories"][&tool.toolkit][&tool.name] = json!(tool.category);
        data["sensitive"][&tool.toolkit][&tool.name] = json!(tool.sensitive);
    }
    for (tier, settings) in workload.policy["tiers"].as_object().ok_or("no tiers")? {
        for category in serde_json::from_value::<Vec<String>>(settings["approval"].clone())? {
            data["gated"][tier][category] = json!(true);
        }
    }

    let mut engine = Engine::new();
    let source = include_str!("../../../inputs/decisions.rego");
    engine.add_policy("decisions.rego".into(), source.into())?;
    let compiled = engine.compile_with_entrypoint(&RULE.into())?;
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(&compiled, &[RULE])?);
    machine.set_data(data.into())?;

    let inputs: Vec<Value> = workload
        .requests()
        .map(|(tool, tier)| {
            json!({"toolkit": tool.toolkit, "tool": tool.name, "tier": tier}).into()
        })
        .collect();
    measure(
        harness::peer(ROW, "regorus").target("25x"),
        &inputs,
        |input| {
            machine.set_input(input.clone());
            machine
                .execute()
                .is_ok_and(|required| required == Value::Bool(true))
        },
    );
    Ok(())
}
