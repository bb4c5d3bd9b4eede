//! What a node's tool does, from as much as the file and the policy say about its toolkit.

use foldhash::{HashMap, HashSet};

use super::{NameIndex, Toolkit};
use crate::Policy;
use crate::tools::{
    Categories, Category, CategorySource, MatchKey, ToolRef, builtin_tools, name_forms,
};

/// With more toolkits of one name than this, the name says nothing about the type.
const MOST_NAMESAKES: usize = 8;

/// What is known about a tool.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Facts {
    /// Empty if nobody has declared the tool.
    pub(super) categories: Categories,
    pub(super) raw_request: bool,
}

impl Facts {
    fn of(category: Category) -> Self {
        Self {
            categories: Categories::of(category),
            raw_request: false,
        }
    }

    fn add(&mut self, other: Self) {
        self.categories = other
            .categories
            .iter()
            .fold(self.categories, Categories::with);
        self.raw_request |= other.raw_request;
    }
}

/// Everything that a tool name means in any toolkit of a group.
#[derive(Debug, Default)]
pub(super) struct ByToolName(HashMap<MatchKey, Facts>);

impl ByToolName {
    /// The built-in toolkits and the policy's own.
    pub(super) fn of_policy(policy: &Policy) -> Self {
        let mut table = Self::default();
        for tool in builtin_tools() {
            let raw_request = tool.raw_request;
            table.add(
                tool.name,
                Facts {
                    raw_request,
                    ..Facts::of(tool.category)
                },
            );
        }
        for (name, &category) in policy.file().toolkits.values().flat_map(|kit| &kit.tools) {
            table.add(name, Facts::of(category));
        }
        table
    }

    fn add(&mut self, tool: &str, facts: Facts) {
        self.0.entry(MatchKey::new(tool)).or_default().add(facts);
    }

    fn get(&self, tool: &str) -> impl Iterator<Item = Facts> {
        name_forms(tool).filter_map(|form| self.0.get(&MatchKey::new(form)).copied())
    }
}

/// The toolkits of one agent.
pub(super) struct Attached<'a> {
    policy: &'a Policy,
    declared: &'a ByToolName,
    toolkits: &'a [Toolkit],
    by_name: NameIndex,
    pins: ByToolName,
}

impl<'a> Attached<'a> {
    pub(super) fn new(
        policy: &'a Policy,
        declared: &'a ByToolName,
        toolkits: &'a [Toolkit],
    ) -> Self {
        let mut pins = ByToolName::default();
        for (name, &category) in toolkits.iter().flat_map(|toolkit| &toolkit.pinned) {
            pins.add(name, Facts::of(category));
        }
        Self {
            policy,
            declared,
            toolkits,
            by_name: toolkits
                .iter()
                .map(|toolkit| toolkit.name.as_str())
                .collect(),
            pins,
        }
    }

    pub(super) fn has(&self, toolkit: &str) -> bool {
        !self.by_name.find(toolkit).is_empty()
    }

    pub(super) fn facts(&self, toolkit: Option<&str>, tool: &str) -> Facts {
        let bound = toolkit.map_or(&[][..], |name| self.by_name.find(name));
        let mut facts = Facts::default();
        // With toolkits attached and none bound, the legacy runtime takes any tool of this name.
        let mut typed = match bound.len() {
            0 => self.toolkits.is_empty() && toolkit.is_some(),
            namesakes => namesakes <= MOST_NAMESAKES,
        };
        let unattached = toolkit.filter(|_| bound.is_empty()).map(|name| Toolkit {
            name: name.to_owned(),
            ..Toolkit::default()
        });
        let attached = bound
            .iter()
            .filter_map(|&position| self.toolkits.get(position));
        for toolkit in attached.take(MOST_NAMESAKES).chain(&unattached) {
            let known = self.policy.tool(toolkit.tool(tool));
            let source = known.category_source();
            if source != CategorySource::Default {
                let raw_request = known.is_raw_request();
                facts.add(Facts {
                    raw_request,
                    ..Facts::of(known.category())
                });
            }
            typed &= toolkit.toolkit_type.is_some()
                || known.toolkit_type().is_some()
                || source == CategorySource::Policy;
        }
        if !typed {
            let anywhere = self.declared.get(tool).chain(self.pins.get(tool));
            anywhere.for_each(|found| facts.add(found));
        }
        facts
    }
}

impl Toolkit {
    /// The names by which [`Policy::tool`] looks up one of this toolkit's tools.
    pub fn tool<'a>(&'a self, name: &'a str) -> ToolRef<'a> {
        ToolRef {
            toolkit: self.toolkit_type.as_deref().unwrap_or_default(),
            toolkit_name: Some(&self.name),
            name,
            pinned: name_forms(name).find_map(|form| self.pinned.get(form).copied()),
        }
    }
}

/// The category that the words of a tool's name suggest, if it is one that cannot be undone.
///
/// ```
/// use elitea_policy::{pipeline::suggested_category, tools::Category};
///
/// assert_eq!(suggested_category("issueRefund"), Some(Category::Payment));
/// assert_eq!(suggested_category("get_refund"), None);
/// ```
pub fn suggested_category(tool: &str) -> Option<Category> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for c in name_forms(tool).last()?.chars() {
        if after_lower_case && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower_case = c.is_lowercase();
        spaced.push(c.to_ascii_lowercase());
    }
    // Where `post` or `refund` can be a noun, an earlier verb of reading decides.
    let mut only_reads = false;
    let mut found = HashSet::default();
    for word in spaced.split(|c: char| !c.is_alphanumeric()) {
        match word {
            "get" | "list" | "read" | "search" | "find" | "fetch" | "lookup" | "query"
            | "count" | "describe" | "check" | "view" | "show" => only_reads = true,
            "and" | "then" => only_reads = false,
            _ if only_reads => {}
            _ => found.extend(category_of_word(word)),
        }
    }
    let gravest_first = [Category::Payment, Category::Delete, Category::ExternalSend];
    gravest_first
        .into_iter()
        .find(|category| found.contains(category))
}

fn category_of_word(word: &str) -> Option<Category> {
    match word {
        "pay" | "payment" | "payout" | "refund" | "charge" | "transfer" | "wire" | "purchase"
        | "withdraw" | "reimburse" => Some(Category::Payment),
        "delete" | "remove" | "drop" | "purge" | "destroy" | "erase" | "wipe" | "truncate" => {
            Some(Category::Delete)
        }
        "send" | "sendmail" | "post" | "publish" | "email" | "mail" | "notify" | "reply"
        | "comment" | "forward" | "broadcast" | "tweet" | "sms" | "invite" => {
            Some(Category::ExternalSend)
        }
        _ => None,
    }
}
