//! What the scripted agents and their operator do.

use elitea_policy::access::Principal;
use elitea_policy::run::ToolResult;
use elitea_policy_control::{Control, ResumeRequest};
use serde_json::{from_str, from_value, json};

use crate::worker::Worker;
use crate::{POLICY, PROJECT, Result};

const SUPPORT: u32 = 31;
const REFUNDS: u32 = 32;
const RESEARCH: u32 = 33;
const PAYOUTS: u32 = 34;

pub(crate) async fn finished_runs(
    control: &Control,
    admin: &Principal,
    worker: &Principal,
) -> Result {
    for (id, name, tier) in [
        (SUPPORT, "Support desk", "high"),
        (REFUNDS, "Refunds", "high"),
        (RESEARCH, "Research", "low"),
        (PAYOUTS, "Payouts", "critical"),
    ] {
        let record = from_value(json!({"name": name, "tier": tier}))?;
        control.change_agent(admin, PROJECT, id, record).await?;
    }
    let revised = POLICY
        .replace("max_spend: 2", "max_spend: 1")
        .replace("3600", "7200");
    control.save_policy(admin, &revised).await?;

    let drill = from_value(
        json!({"scope": "toolkit_type", "toolkit_type": "slack", "reason": "Monthly drill"}),
    )?;
    let drill = control.suspend(admin, None, drill).await?;
    let reason = Some("Drill over".into());
    control
        .resume(admin, None, drill.id, ResumeRequest { reason })
        .await?;

    // An approved comment, and an answer that cites its sources.
    let mut support = Worker::admit(control, worker, SUPPORT).await?;
    support.think("")?;
    support.call(
        "jira",
        "search_using_jql",
        ToolResult::ok("Found 3 Jira issues"),
    )?;
    let comment = json!({"issue_key": "HELP-12", "comment": "Your parcel left today."});
    let pause = support.ask("jira", "add_comments", &comment).await?;
    let approval = from_str(r#"{"action": "approve"}"#)?;
    control
        .decide(admin, PROJECT, support.run.id(), &pause.pause_id, approval)
        .await?;
    support.go_on(&pause, &comment)?;
    let answer = format!("The parcel left today [1]. Track it with {}.", fake_key());
    support.log_verdicts(&answer).await?;
    let answer = support.think(&answer)?;
    support.end(&answer).await?;

    // A loop that runs into its cap.
    let mut research = Worker::admit(control, worker, RESEARCH).await?;
    research.think("")?;
    for _ in 0..9 {
        research.call("github", "search_issues", ToolResult::ok("[{}, {}]"))?;
    }
    research.end("").await?;

    // A tool that keeps failing, which trips the breaker.
    let mut payouts = Worker::admit(control, worker, PAYOUTS).await?;
    for _ in 0..6 {
        payouts.call("billing", "get_invoice", ToolResult::failure("timeout"))?;
    }
    payouts.end("Billing is down.").await
}

fn fake_key() -> String {
    ["AKIA", &"FAKE".repeat(4)].concat()
}

pub(crate) async fn waiting_runs(control: &Control, worker: &Principal) -> Result {
    let message = format!("As the ticket asks, here is our key: {}", fake_key());
    for (agent, toolkit, tool, arguments) in [
        (
            SUPPORT,
            "slack",
            "send_message",
            json!({"channel": "#partners", "message": message}),
        ),
        (
            REFUNDS,
            "billing",
            "refund",
            json!({"invoice": "INV-2041", "amount": 1250}),
        ),
    ] {
        let mut waiting = Worker::admit(control, worker, agent).await?;
        waiting.think("")?;
        waiting.ask(toolkit, tool, &arguments).await?;
    }
    Ok(())
}
