//! The routes. Each names one operation, which checks the permission given here.

use axum::Json;
use axum::extract::Query;
use axum::http::Method;
use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::Entry;
use elitea_policy::ledger::Approval;
use elitea_policy::supervision::{Routine, RunRecord};
use elitea_policy::suspension::Suspension;
use elitea_policy_store::{LedgerRow, PolicyRevision, PreambleRevision, User};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::table::{Route, Table, Text};
use crate::{AgentStatus, Control};

/// Declares lists, each an object with one key.
macro_rules! lists {
    ($($name:ident { $key:ident: $item:ty })+) => {$(
        #[derive(Serialize, JsonSchema)]
        struct $name {
            $key: Vec<$item>,
        }

        impl From<Vec<$item>> for $name {
            fn from($key: Vec<$item>) -> Self {
                Self { $key }
            }
        }
    )+};
}

lists! {
    Agents { agents: AgentStatus }
    Approvals { approvals: Approval }
    AuditEvents { events: Entry }
    Ledger { rows: LedgerRow }
    PolicyRevisions { revisions: PolicyRevision }
    PreambleRevisions { revisions: PreambleRevision }
    Routines { routines: Routine }
    Runs { runs: RunRecord }
    Suspensions { suspensions: Suspension }
    Users { users: User }
}

/// The last part of a resume's path, such as `12:resume`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Resume(u32);

impl TryFrom<String> for Resume {
    type Error = &'static str;

    fn try_from(part: String) -> Result<Self, Self::Error> {
        let id = part.strip_suffix(":resume").and_then(|id| id.parse().ok());
        id.map(Self)
            .ok_or("the path must end with a suspension's id and `:resume`")
    }
}

/// Adds routes. `admin "x"` is `/api/v2/admin/x`, and `project "x" "/y"` is
/// `/api/v2/elitea_core/x/prompt_lib/{project_id}/y`.
macro_rules! routes {
    (@path admin $name:literal) => { concat!("/api/v2/admin/", $name) };
    (@path project $name:literal $($rest:literal)?) => {
        concat!("/api/v2/elitea_core/", $name, "/prompt_lib/{project_id}", $($rest)?)
    };
    ($table:ident, $control:ident, $caller:ident; $(
        $id:ident: $method:ident $surface:ident $($part:literal)+, $permission:ident, $summary:literal
        $([$($status:literal if $fits:expr),+])?
        |$path:tt: $path_type:ty, $input:pat_param| $operation:expr $(=> $list:ident)?;
    )+) => {$(
        $table.add(
            Route {
                method: Method::$method,
                path: routes!(@path $surface $($part)+),
                id: stringify!($id),
                summary: $summary,
                permission: Some(Permission::$permission),
                successes: routes!(@successes $($(($status, $fits)),+)?),
            },
            |$control: Control, $caller: Principal, $path: $path_type, $input| async move {
                let $caller = &$caller;
                $operation.await$(.map($list::from))?
            },
        );
    )+};
    (@successes) => { &[(200, |_| true)] };
    (@successes $($success:expr),+) => { &[$($success),+] };
}

type InRun = (u32, String);
type AtPause = (u32, String, String);

pub(super) fn table() -> Table {
    let mut table = Table::default();
    let me = Route {
        method: Method::GET,
        path: "/api/v2/me",
        id: "get_caller",
        summary: "Who the token belongs to",
        permission: None,
        successes: &[(200, |_| true)],
    };
    table.add(me, |_, caller, (): (), (): ()| async { Ok(caller) });
    suspensions(&mut table);
    runs(&mut table);
    approvals(&mut table);
    projects(&mut table);
    governance(&mut table);
    table
}

fn suspensions(table: &mut Table) {
    routes! { table, control, caller;
        list_suspensions: GET admin "execution_suspensions", Suspend, "List suspensions"
        |_: (), Query(filter)| control.suspensions(caller, None, filter) => Suspensions;

        suspend: POST admin "execution_suspensions", Suspend, "Suspend at any scope"
        [201 if |_| true]
        |_: (), Json(request)| control.suspend(caller, None, request);

        resume: POST admin "execution_suspensions/{id}:resume", Suspend,
        "Resume, or as the first of two people agree to (202)"
        [202 if |one: &Suspension| one.active, 200 if |_| true]
        |id: Resume, Json(request)| control.resume(caller, None, id.0, request);

        list_project_suspensions: GET project "execution_suspensions", Suspend,
        "List the suspensions of a project"
        |project: u32, Query(filter)| control.suspensions(caller, Some(project), filter)
            => Suspensions;

        suspend_in_project: POST project "execution_suspensions", Suspend,
        "Suspend a project or one of its agents"
        [201 if |_| true]
        |project: u32, Json(request)| control.suspend(caller, Some(project), request);

        resume_in_project: POST project "execution_suspensions" "/{id}:resume", Suspend,
        "Resume a suspension of a project"
        [202 if |one: &Suspension| one.active, 200 if |_| true]
        |(project, id): (u32, Resume), Json(request)|
            control.resume(caller, Some(project), id.0, request);
    }
}

fn runs(table: &mut Table) {
    routes! { table, control, caller;
        admit_run: POST project "runs", ExecuteRuns, "Start a run"
        [201 if |_| true]
        |project: u32, Json(request)| control.admit(caller, project, request);

        list_runs: GET project "runs", ReadRuns, "List runs"
        |project: u32, Query(filter)| control.runs(caller, project, filter) => Runs;

        get_run: GET project "runs" "/{run_id}", ReadRuns, "Read a run"
        |(project, run): InRun, ()| control.run(caller, project, &run);

        renew_lease: POST project "runs" "/{run_id}/lease", ExecuteRuns,
        "Report a run's use and ask whether it may go on"
        |(project, run): InRun, Json(usage)| control.renew_lease(caller, project, &run, usage);

        end_run: POST project "runs" "/{run_id}/end", ExecuteRuns, "End a run"
        |(project, run): InRun, Json(report)| control.end_run(caller, project, &run, report);

        cancel_run: POST project "runs" "/{run_id}/cancel", CancelRuns, "Stop one run"
        |(project, run): InRun, ()| control.cancel_run(caller, project, &run);

        record_steps: POST project "run_steps" "/{run_id}", ExecuteRuns, "Record steps"
        |(project, run): InRun, Json(steps)| control.record_steps(caller, project, &run, steps);

        list_steps: GET project "run_steps" "/{run_id}", ReadRuns, "List a run's steps"
        |(project, run): InRun, Query(cursor)| control.steps(caller, project, &run, cursor);

        override_cap: POST project "run_cap_overrides", OverrideCap,
        "Allow the next run of a conversation past a cap"
        [201 if |_| true]
        |project: u32, Json(request)| control.override_cap(caller, project, request);
    }
}

fn approvals(table: &mut Table) {
    routes! { table, control, caller;
        list_all_approvals: GET admin "approvals", ReadRuns, "List the approvals of all projects"
        |_: (), Query(filter)| control.approvals(caller, None, filter) => Approvals;

        list_approvals: GET project "approvals", ReadRuns, "List approvals"
        |project: u32, Query(filter)| control.approvals(caller, Some(project), filter) => Approvals;

        pause: POST project "approvals" "/{run_id}", ExecuteRuns, "Report a paused step"
        |(project, run): InRun, Json(report)| control.pause(caller, project, &run, report);

        get_approval: GET project "approvals" "/{run_id}/{pause_id}", ReadRuns,
        "Read a pause, or wait for its decision"
        |(project, run, pause): AtPause, Query(wait)|
            control.approval(caller, project, &run, &pause, wait);

        decide: POST project "approvals" "/{run_id}/{pause_id}/decision", DecideApprovals,
        "Approve, edit or reject a paused step"
        |(project, run, pause): AtPause, Json(decision)|
            control.decide(caller, project, &run, &pause, decision);

        claim: POST project "approvals" "/{run_id}/{pause_id}/claim", ExecuteRuns,
        "Use an approval, once"
        |(project, run, pause): AtPause, Json(claim)|
            control.claim(caller, project, &run, &pause, claim);

        get_ledger: GET project "approval_ledger" "/{run_id}", ReadRuns, "Read a run's ledger"
        |(project, run): InRun, ()| control.ledger(caller, project, &run) => Ledger;
    }
}

fn projects(table: &mut Table) {
    routes! { table, control, caller;
        list_agents: GET project "agent_registry", ReadRuns, "List agents"
        |project: u32, Query(page)| control.agents(caller, project, page) => Agents;

        get_agent: GET project "agent_registry" "/{agent_id}", ReadRuns, "Read an agent's record"
        |(project, agent): (u32, u32), ()| control.agent(caller, project, agent);

        change_agent: PUT project "agent_registry" "/{agent_id}", EditProject,
        "Set an agent's tier, name or breaker limits"
        |(project, agent): (u32, u32), Json(change)|
            control.change_agent(caller, project, agent, change);

        get_disclosure: GET project "ai_disclosure", ReadRuns, "Read the disclosure settings"
        |project: u32, ()| control.disclosure(caller, project);

        save_disclosure: PUT project "ai_disclosure", EditProject, "Set the disclosure settings"
        |project: u32, Json(settings)| control.save_disclosure(caller, project, settings);

        get_run_policy: GET project "policy", ExecuteRuns, "Read the policy that a run follows"
        |project: u32, Query(choice)| control.policy_revision(caller, Some(project), choice);

        list_users: GET project "users", ReadRuns, "List the users who can act in a project"
        |project: u32, ()| control.users(caller, Some(project)) => Users;

        list_audit_events: GET project "audit_events", ReadAudit, "List audit events"
        |project: u32, Query(page)| control.audit_events(caller, Some(project), page)
            => AuditEvents;

        verify_audit: GET project "audit_events" "/verification", ReadAudit,
        "Verify the project's audit chain"
        |project: u32, ()| control.verify_audit(caller, Some(project));
    }
}

fn governance(table: &mut Table) {
    routes! { table, control, caller;
        get_policy: GET admin "policy", Governance, "Read a revision of the policy"
        |_: (), Query(choice)| control.policy_revision(caller, None, choice);

        save_policy: PUT admin "policy", Governance, "Put a policy file in force"
        |_: (), Text(text)| control.save_policy(caller, &text);

        list_policy_revisions: GET admin "policy_revisions", Governance, "List policy revisions"
        |_: (), Query(page)| control.policy_revisions(caller, page) => PolicyRevisions;

        list_preamble_revisions: GET admin "preamble_revisions", Governance,
        "List preamble revisions"
        |_: (), Query(page)| control.preamble_revisions(caller, page) => PreambleRevisions;

        list_routines: GET admin "routines", Governance, "List the routines"
        |_: (), ()| control.routines(caller) => Routines;

        change_routine: PUT admin "routines/{name}", Governance, "Change a routine's schedule"
        |name: String, Json(change)| control.change_routine(caller, &name, change);

        run_routine: POST admin "routines/{name}/run", Governance, "Run a routine now"
        |name: String, ()| control.run_routine(caller, &name);

        get_maintenance: GET admin "maintenance", Governance, "Read maintenance mode"
        |_: (), ()| control.maintenance(caller);

        set_maintenance: PUT admin "maintenance", Governance, "Turn maintenance mode on or off"
        |_: (), Json(mode)| control.set_maintenance(caller, mode);

        list_platform_audit_events: GET admin "audit_events", ReadAudit,
        "List the platform's audit events"
        |_: (), Query(page)| control.audit_events(caller, None, page) => AuditEvents;

        verify_platform_audit: GET admin "audit_events/verification", ReadAudit,
        "Verify the platform's audit chain"
        |_: (), ()| control.verify_audit(caller, None);
    }
}
