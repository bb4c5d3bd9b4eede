//! A scripted worker: a governed run that reports to the control service.

use elitea_policy::access::Principal;
use elitea_policy::grounding::Citations;
use elitea_policy::guardrail::Stage;
use elitea_policy::prices::Usage;
use elitea_policy::run::{
    ModelCall, Pause, Reply, Resolution, Run, RunOptions, Step, ToolCall, ToolResult,
};
use elitea_policy::supervision::Admission;
use elitea_policy_control::{Control, NewSteps};
use elitea_policy_store::GuardrailVerdict;
use serde_json::{Value, from_value, json};

use crate::{PROJECT, Result};

pub(crate) struct Worker<'a> {
    control: &'a Control,
    caller: &'a Principal,
    pub(crate) run: Run,
}

impl<'a> Worker<'a> {
    pub(crate) async fn admit(
        control: &'a Control,
        caller: &'a Principal,
        agent: u32,
    ) -> Result<Self> {
        let name = control.agent(caller, PROJECT, agent).await?.agent.name;
        let request = Admission {
            agent_id: Some(agent),
            conversation_id: Some(format!("chat-{}", control.now().as_nanosecond())),
            ..Admission::default()
        };
        let admitted = control.admit(caller, PROJECT, request).await?.run;
        let options = RunOptions {
            name,
            admitted_caps: Some(admitted.run_caps),
            citations: Some(Citations::Required),
            ..RunOptions::new(admitted.run_id, admitted.tier)
        };
        let run = control.policy().start_run(options, control.now())?;
        Ok(Self {
            control,
            caller,
            run,
        })
    }

    /// One model call, which answers `text`.
    pub(crate) fn think(&mut self, text: &str) -> Result<String> {
        let call = ModelCall {
            model: "scripted",
            ..ModelCall::default()
        };
        let turn = self.run.before_model(call, self.control.now())?;
        let reply = Reply {
            text: text.into(),
            usage: Some(Usage {
                input_tokens: 48_000,
                output_tokens: 600,
                ..Usage::default()
            }),
            ..Reply::default()
        };
        Ok(self
            .run
            .after_model(turn.ticket, reply, self.control.now())?
            .text)
    }

    /// The verdicts that the gateway would log for this answer.
    pub(crate) async fn log_verdicts(&self, answer: &str) -> Result {
        let checked = self
            .run
            .guardrail(Stage::Output, "scripted", None)
            .check(answer);
        let row = |verdict| GuardrailVerdict {
            request_id: "scripted".into(),
            occurred_at: self.control.now(),
            route: "/llm/v1/chat/completions".into(),
            project_id: Some(PROJECT),
            user_id: None,
            run_id: Some(self.run.id().into()),
            verdict,
        };
        let rows: Vec<_> = checked.verdicts().into_iter().map(row).collect();
        let mut writer = self.control.store().write(self.control.now()).await?;
        writer.add_guardrail_verdicts(&rows).await?;
        writer.commit().await?;
        Ok(())
    }

    /// A tool call that needs nobody.
    pub(crate) fn call(&mut self, toolkit: &str, tool: &str, result: ToolResult) -> Result {
        let step = self.run.before_tool(
            &ToolCall::new("call", toolkit, tool, "{}"),
            self.control.now(),
        )?;
        self.carry_out(step, result)
    }

    /// A tool call that waits for a person.
    pub(crate) async fn ask(
        &mut self,
        toolkit: &str,
        tool: &str,
        arguments: &Value,
    ) -> Result<Pause> {
        let arguments = arguments.to_string();
        let call = ToolCall::new("call", toolkit, tool, &arguments);
        let Step::Pause(pause) = self.run.before_tool(&call, self.control.now())? else {
            return Err(format!("the demo's policy should gate {tool}").into());
        };
        let report = from_value(json!({
            "pause_id": pause.pause_id,
            "toolkit": toolkit,
            "tool": tool,
            "argument_digest": pause.argument_digest,
            "approval_rule": pause.approval_rule,
            "callers": pause.callers,
            "masked_arguments": pause.arguments,
        }))?;
        self.report().await?;
        self.control
            .pause(self.caller, PROJECT, self.run.id(), report)
            .await?;
        Ok(*pause)
    }

    pub(crate) fn go_on(&mut self, pause: &Pause, arguments: &Value) -> Result {
        let (approval, now) = (Resolution::approve(), self.control.now());
        let step = self
            .run
            .resume(&pause.pause_id, &approval, &arguments.to_string(), now)?;
        self.carry_out(step, ToolResult::ok("done"))
    }

    fn carry_out(&mut self, step: Step, result: ToolResult) -> Result {
        if let Step::Proceed(permit) = step {
            self.run
                .after_tool(permit.ticket, &result, self.control.now())?;
        }
        Ok(())
    }

    async fn report(&mut self) -> Result {
        let steps = NewSteps {
            steps: self.run.take_records(),
        };
        let usage = from_value(json!({"used": self.run.used()}))?;
        self.control
            .record_steps(self.caller, PROJECT, self.run.id(), steps)
            .await?;
        self.control
            .renew_lease(self.caller, PROJECT, self.run.id(), usage)
            .await?;
        Ok(())
    }

    pub(crate) async fn end(mut self, answer: &str) -> Result {
        let ending = match self.run.finish(answer, self.control.now()) {
            Ok(_) => json!({"state": "succeeded"}),
            Err(error) => {
                json!({"state": "failed", "reason": error.code(), "cap": error.details().get("cap")})
            }
        };
        self.report().await?;
        self.control
            .end_run(self.caller, PROJECT, self.run.id(), from_value(ending)?)
            .await?;
        Ok(())
    }
}
