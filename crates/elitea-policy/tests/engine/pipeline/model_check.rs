//! The analysis against a brute-force walk of every simple path, on random pipelines.

use std::collections::BTreeMap;

use elitea_policy::Tier;
use elitea_policy::pipeline::PipelineSpec;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{path, policy, spec};
use crate::support::seeded;

const NODES: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Router,
    Send,
    Hitl,
    Parallel,
    CallsChild,
}

#[derive(Debug, Clone)]
struct Node {
    kind: Kind,
    /// A hitl node's approve and reject; a parallel node's branch and transition. `NODES` is `END`.
    targets: [usize; 2],
    before: bool,
    after: bool,
}

/// The root is pipeline 0, and its one child is pipeline 1.
struct World([Vec<Node>; 2]);
type At = (usize, usize);

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Plain,
    Inside,
    Approve,
    Reject,
}

fn name((pipeline, node): At) -> String {
    if node == NODES {
        "END".into()
    } else {
        format!("p{pipeline}n{node}")
    }
}

impl World {
    fn node(&self, (pipeline, node): At) -> &Node {
        &self.0[pipeline][node]
    }

    fn is_branch(&self, (pipeline, node): At) -> bool {
        self.0[pipeline]
            .iter()
            .any(|owner| owner.kind == Kind::Parallel && owner.targets[0] == node)
    }

    fn before(&self, at: At) -> bool {
        self.node(at).before && !self.is_branch(at)
    }

    fn after(&self, at: At) -> bool {
        self.node(at).after && !self.is_branch(at)
    }

    fn yaml(&self, pipeline: usize) -> String {
        let all = || (0..NODES).map(|node| (pipeline, node));
        let written = |at: At| {
            let [first, second] = self.node(at).targets.map(|target| name((pipeline, target)));
            let mut node = match self.node(at).kind {
                Kind::Send => {
                    json!({"type": "toolkit", "tool": "send_message", "transition": first})
                }
                Kind::Hitl => {
                    json!({"type": "hitl", "routes": {"approve": first, "reject": second}})
                }
                Kind::Parallel => {
                    json!({"type": "parallel", "branches": [{"node": first}], "transition": second})
                }
                Kind::CallsChild if pipeline == 0 => {
                    json!({"type": "agent", "tool": "child", "transition": first})
                }
                Kind::Router | Kind::CallsChild => {
                    json!({"type": "router", "routes": [first], "default_output": second})
                }
            };
            node["id"] = name(at).into();
            node
        };
        let document = json!({
            "entry_point": name((pipeline, 0)),
            "nodes": all().map(written).collect::<Value>(),
            "interrupt_before": all().filter(|&at| self.before(at)).map(name).collect::<Value>(),
            "interrupt_after": all().filter(|&at| self.after(at)).map(name).collect::<Value>(),
        });
        document.to_string()
    }

    fn steps(&self, at: At) -> Vec<(At, Step)> {
        let [first, second] = self.node(at).targets.map(|target| (at.0, target));
        let mut steps = match self.node(at).kind {
            Kind::Send => vec![(first, Step::Plain)],
            Kind::Hitl => vec![(first, Step::Approve), (second, Step::Reject)],
            Kind::Parallel => vec![(first, Step::Inside), (second, Step::Plain)],
            Kind::CallsChild if at.0 == 0 => vec![((1, 0), Step::Inside), (first, Step::Plain)],
            Kind::Router | Kind::CallsChild => vec![(first, Step::Plain), (second, Step::Plain)],
        };
        steps.retain(|(to, _)| to.1 != NODES);
        steps
    }

    fn pauses(&self, from: At, to: At, step: Step) -> bool {
        self.before(to) || (step != Step::Inside && self.after(from))
    }

    fn is_open(&self, from: At, to: At, step: Step) -> bool {
        matches!(step, Step::Plain | Step::Inside) && !self.pauses(from, to, step)
    }

    /// Every simple path that continues `path` by admitted steps, itself included.
    fn paths(&self, path: Vec<At>, admit: &dyn Fn(At, At, Step) -> bool) -> Vec<Vec<At>> {
        let from = *path.last().unwrap();
        let mut all = Vec::new();
        for (to, step) in self.steps(from) {
            if admit(from, to, step) && !path.contains(&to) {
                all.extend(self.paths([&path[..], &[to]].concat(), admit));
            }
        }
        all.push(path);
        all
    }

    fn ends(&self, from: At, admit: &dyn Fn(At, At, Step) -> bool) -> Vec<At> {
        self.paths(vec![from], admit)
            .iter()
            .map(|path| *path.last().unwrap())
            .collect()
    }

    fn open_paths(&self) -> Vec<Vec<At>> {
        if self.before((0, 0)) {
            return Vec::new();
        }
        self.paths(vec![(0, 0)], &|from, to, step| self.is_open(from, to, step))
    }

    /// Each send that must be refused, with the length of its shortest path if nobody is asked.
    fn refused(&self) -> BTreeMap<String, Option<usize>> {
        let is_send = |at: At| self.node(at).kind == Kind::Send;
        let mut refused = BTreeMap::new();
        for hitl in self.ends((0, 0), &|_, _, _| true) {
            if self.node(hitl).kind != Kind::Hitl {
                continue;
            }
            let approved = self.ends(hitl, &|_, _, step| step != Step::Reject);
            let rejected = self.ends(hitl, &|from, to, step| {
                self.is_open(from, to, step)
                    || (from == hitl && step == Step::Reject && !self.pauses(from, to, step))
            });
            let both = rejected
                .into_iter()
                .filter(|at| is_send(*at) && approved.contains(at));
            refused.extend(both.map(|at| (name(at), None)));
        }
        let mut open = self.open_paths();
        open.retain(|path| is_send(*path.last().unwrap()));
        open.sort_by_key(|path| std::cmp::Reverse(path.len()));
        refused.extend(
            open.iter()
                .map(|path| (name(*path.last().unwrap()), Some(path.len()))),
        );
        refused
    }
}

fn pipeline() -> impl Strategy<Value = Vec<Node>> {
    let kinds = [
        Kind::Router,
        Kind::Send,
        Kind::Send,
        Kind::Hitl,
        Kind::Hitl,
        Kind::Parallel,
        Kind::CallsChild,
    ];
    let rarely = || prop::bool::weighted(0.1);
    let node = (
        prop::sample::select(kinds.to_vec()),
        [0..=NODES, 0..=NODES],
        rarely(),
        rarely(),
    );
    let node = node.prop_map(|(kind, targets, before, after)| Node {
        kind,
        targets,
        before,
        after,
    });
    prop::collection::vec(node, NODES)
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn analysis_agrees_with_brute_force(root in pipeline(), child in pipeline()) {
        let is_called = root.iter().any(|node| node.kind == Kind::CallsChild);
        let world = World([root, child]);
        let child = json!({"name": "child", "yaml": world.yaml(1), "tier": Tier::Low});
        let children = Vec::from_iter(is_called.then(|| serde_json::from_value(child).unwrap()));
        let spec = PipelineSpec { children, ..spec(world.yaml(0)) };

        let open: Vec<Vec<String>> = world.open_paths().into_iter().map(|path| path.into_iter().map(name).collect()).collect();
        let mut found = BTreeMap::new();
        for finding in policy().check_pipeline(&spec).unwrap() {
            if finding.code == "PIPELINE_HITL_REQUIRED" {
                let length = finding.reason.is_none().then_some(finding.path.len());
                prop_assert!(length.is_none() || open.iter().any(|open| *open == path(&finding)));
                prop_assert!(found.insert(finding.node_id.unwrap(), length).is_none());
            }
        }
        prop_assert_eq!(policy().admit_pipeline(&spec).is_ok(), found.is_empty());
        prop_assert_eq!(found, world.refused());
    }
}
