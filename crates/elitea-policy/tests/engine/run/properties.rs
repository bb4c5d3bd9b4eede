use std::collections::HashSet;

use elitea_policy::Money;
use elitea_policy::run::{AgentId, AgentOptions, Resolution, verify_records};
use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::support::seeded;

const SECTIONS: &str =
    "tiers: {high: {run_caps: {max_tool_calls: 8, max_model_turns: 6, max_spend: 0.75}}}
toolkits: {billing: {tools: {refund: payment, lookup: read, wipe: write}}}
rules: [{name: never, match: {tool: wipe}, effect: deny}]
prices:
  models: {m: {input_per_million: 0, output_per_million: 0}}
  tools: {billing: {refund: 0.25, lookup: 0.05}}";

#[derive(Debug, Clone)]
enum Move {
    Model,
    Tool {
        id: String,
        tool: String,
        amount: u8,
        nested: bool,
    },
    /// Any pause that the run ever gave, with its own amount unless another is given.
    Resume {
        pause: Index,
        approve: bool,
        amount: Option<u8>,
    },
    Report(Index),
    Restart,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let one = prop_oneof![
        1 => Just(Move::Model),
        4 => ("[ab]", "refund|refund|lookup|wipe", 0..2u8, any::<bool>())
            .prop_map(|(id, tool, amount, nested)| Move::Tool { id, tool, amount, nested }),
        4 => (any::<Index>(), prop::bool::weighted(0.7), prop::option::weighted(0.3, 0..2u8))
            .prop_map(|(pause, approve, amount)| Move::Resume { pause, approve, amount }),
        2 => any::<Index>().prop_map(Move::Report),
        1 => Just(Move::Restart),
    ];
    prop::collection::vec(one, 0..60)
}

fn arguments(amount: u8) -> String {
    json!({"amount": amount}).to_string()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_gated_call_runs_without_its_own_approval_and_no_counter_passes_its_cap(moves in moves()) {
        let mut run = start(SECTIONS, Tier::High, json!({}));
        let child = run.delegate(AgentId::ROOT, AgentOptions::new("child")).unwrap();
        let (mut pauses, mut decided, mut tickets) = (Vec::new(), HashSet::new(), Vec::new());
        let mut turns = 0;
        for next in moves {
            match next {
                Move::Model => turns += u64::from(call_model(&mut run, ask(&[]), says("")).is_ok()),
                Move::Tool { id, tool, amount, nested } => {
                    let (text, agent) = (arguments(amount), if nested { child } else { AgentId::ROOT });
                    match run.before_tool(&ToolCall { agent, ..ToolCall::new(&id, "billing", &tool, &text) }, NOW) {
                        Ok(Step::Proceed(permit)) => {
                            prop_assert_eq!(tool, "lookup");
                            tickets.push(permit.ticket);
                        }
                        Ok(Step::Pause(pause)) => {
                            prop_assert_eq!(tool, "refund");
                            pauses.push((pause.pause_id, id, amount));
                        }
                        _ => {}
                    }
                }
                Move::Resume { pause, approve, amount } if !pauses.is_empty() => {
                    let (pause_id, call_id, asked) = pause.get(&pauses);
                    let resolution = if approve { Resolution::approve() } else { Resolution::reject() };
                    if let Ok(step) = run.resume(pause_id, &resolution, &arguments(amount.unwrap_or(*asked)), NOW) {
                        prop_assert!(decided.insert(pause_id.clone()), "a pause was decided twice");
                        if let Step::Proceed(permit) = step {
                            prop_assert!(approve);
                            prop_assert_eq!((&permit.call_id, permit.arguments), (call_id, arguments(*asked)));
                            tickets.push(permit.ticket);
                        }
                    }
                }
                Move::Report(ticket) if !tickets.is_empty() => {
                    let _reported_before = run.after_tool(*ticket.get(&tickets), &ToolResult::ok(""), NOW);
                }
                Move::Restart => run = run.policy().restore_run(&run.to_json()).unwrap(),
                Move::Resume { .. } | Move::Report(_) => {}
            }
            let used = run.used();
            prop_assert_eq!((used.tool_calls, used.model_turns), (tickets.len() as u64, turns));
            prop_assert!(used.tool_calls <= 8 && used.model_turns <= 6);
            prop_assert!(used.spend <= Money::from_nanos(750_000_000));
        }
        prop_assert_eq!(verify_records("r1", run.records()), Ok(()));
    }
}
