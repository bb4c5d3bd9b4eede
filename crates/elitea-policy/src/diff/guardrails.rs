//! Guardrails. Every matching entry runs, so each detector only needs some other to do its work.

use foldhash::{HashMap, HashSet};

use super::Direction;
use super::report::{Report, both_ways, code, listed};
use super::scopes::{ByIds, covers, includes};
use crate::Policy;
use crate::guardrail::{Content, DetectorSpec, DetectorType, EntrySpec, FailMode, Stage};

#[derive(Clone, Copy)]
struct Check<'a> {
    entry: &'a EntrySpec,
    detector: &'a DetectorSpec,
}

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    let [before, after] = [old, new].map(|policy| {
        let entries = policy.file().guardrails.iter();
        let checks = entries.flat_map(|entry| {
            entry
                .guardrail
                .detectors
                .iter()
                .map(move |detector| Check { entry, detector })
        });
        ByIds::new(checks.collect(), |check| &check.entry.scope.project_ids)
    });
    for (stricter, others, direction) in both_ways(&before, &after) {
        let twins: HashMap<_, _> = others.all.iter().rev().map(|it| (it.names(), it)).collect();
        for check in &stricter.all {
            let twin = twins.get(&check.names()).copied();
            let twin = twin.filter(|twin| check.is_comparable_to(twin));
            let stands_in = |other: &Check<'_>| {
                check.is_comparable_to(other) && check.lead_over(other, direction).is_empty()
            };
            let near = || others.near(&check.entry.scope.project_ids);
            if twin.is_some_and(stands_in) || near().iter().any(stands_in) {
                continue;
            }
            let name = code(check.detector.effective_name());
            let changes = twin.map_or_else(
                || vec![check.presence(direction)],
                |twin| check.lead_over(twin, direction),
            );
            for change in changes
                .iter()
                .filter(|change| direction == Direction::Looser || *change != UNPROVEN)
            {
                report.add(
                    direction,
                    &format!("guardrails.{}", check.entry.name),
                    format!("{name} {change}"),
                );
            }
        }
    }
}

const UNPROVEN: &str = "has other classifier settings, which cannot be proved safe";

impl Check<'_> {
    fn names(&self) -> (&str, &str) {
        (&self.entry.name, self.detector.effective_name())
    }

    fn is_comparable_to(&self, other: &Self) -> bool {
        self.entry.guardrail.stage == other.entry.guardrail.stage
            && self.detector.kind == other.detector.kind
    }

    fn is_remote(&self) -> bool {
        !matches!(
            self.detector.kind,
            DetectorType::Regex | DetectorType::Secrets
        )
    }

    fn presence(&self, direction: Direction) -> String {
        let state = direction.words("no longer", "now");
        let place = match self.entry.guardrail.stage {
            Stage::Input => "requests",
            Stage::Output => "answers",
        };
        let how = if self.is_remote() {
            ", by sending them to its classifier"
        } else {
            ""
        };
        format!("{state} {}s {place}{how}", self.detector.action)
    }

    /// Each way in which this check is stricter than `other`, in words for `direction`.
    fn lead_over(&self, other: &Self, direction: Direction) -> Vec<String> {
        let (ours, theirs) = (&self.entry.guardrail, &other.entry.guardrail);
        let (own, their) = (self.detector, other.detector);
        let state = direction.words("no longer", "now");
        let mut leads = Vec::new();
        let mut lead = |stricter: bool, words: String| leads.extend(stricter.then_some(words));
        let moved = |what: &str, ours: &dyn std::fmt::Display, theirs: &dyn std::fmt::Display| {
            match direction {
                Direction::Looser => format!("has {what} {theirs}, not {ours}"),
                _ => format!("has {what} {ours}, not {theirs}"),
            }
        };
        let fails_open = theirs.effective_fail_mode() == FailMode::Open;

        lead(
            !covers(&other.entry.scope, &self.entry.scope),
            direction
                .words("leaves out calls that it covered", "covers further calls")
                .to_owned(),
        );
        lead(
            own.action > their.action,
            moved("the action", &own.action, &their.action),
        );
        lead(
            fails_open && ours.effective_fail_mode() == FailMode::Closed,
            format!("{state} refuses the call when it fails"),
        );
        lead(
            ours.apply_to_embeddings && !theirs.apply_to_embeddings,
            format!("{state} reads embedding requests"),
        );
        lead(
            own.content == Content::All && their.content != Content::All,
            format!("{state} reads more than tool results"),
        );
        // Terms and patterns can be the very words that must not get out, so they are only counted.
        for (kind, own, their) in [
            ("patterns", &own.patterns, &their.patterns),
            ("terms", &own.terms, &their.terms),
        ] {
            let their: HashSet<_> = their.iter().flatten().collect();
            let absent = own
                .iter()
                .flatten()
                .filter(|it| !their.contains(it))
                .count();
            lead(
                absent > 0,
                format!(
                    "{} {absent} of its {kind}",
                    direction.words("loses", "gains")
                ),
            );
        }
        let [own_rules, their_rules] =
            [own, their].map(|detector| detector.rules.as_deref().unwrap_or_default());
        let absent = own_rules
            .iter()
            .filter(|rule| !their_rules.contains(rule))
            .map(code);
        let absent = if own_rules.is_empty() {
            "every kind of secret".to_owned()
        } else {
            listed(absent)
        };
        lead(
            !includes(their_rules, own_rules),
            format!("{state} finds {absent}"),
        );
        if self.is_remote() {
            let [own_score, their_score] =
                [own, their].map(|detector| detector.min_score.unwrap_or(0.0));
            lead(
                own_score < their_score,
                moved("`min_score`", &own_score, &their_score),
            );
            lead(
                fails_open && ours.timeout_ms > theirs.timeout_ms,
                moved("`timeout_ms`", &ours.timeout_ms, &theirs.timeout_ms),
            );
            let (own_window, their_window) = (ours.stream_window_bytes, theirs.stream_window_bytes);
            lead(
                own_window > their_window,
                moved("`stream_window_bytes`", &own_window, &their_window),
            );
            let aligned = DetectorSpec {
                name: own.name.clone(),
                action: own.action,
                content: own.content,
                min_score: own.min_score,
                ..their.clone()
            };
            lead(aligned != *own, UNPROVEN.to_owned());
        }
        leads
    }
}
