//! Changing JSON in place.

use elitea_policy::splice::{Edits, Json, Value};
use proptest::prelude::*;
use serde_json::json;

use crate::support::seeded;

fn edited(text: &str, edits: impl Fn(Value<'_>) -> Edits) -> String {
    let mut scratch = String::new();
    let json = Json::parse(text, &mut scratch).unwrap();
    json.apply(edits(json.root()))
}

fn strings(value: Value<'_>) -> Vec<Value<'_>> {
    let children = value.items().chain(value.members().map(|(_, child)| child));
    let own = value.as_str().map(|_| value);
    children.flat_map(strings).chain(own).collect()
}

#[test]
fn any_set_of_items_can_be_removed() {
    for removed in 0..16u64 {
        let is_removed = |item: u64| removed >> item & 1 == 1;
        let text = edited("[ 0 ,1,\n2 , 3]", |root| {
            let items = root
                .items()
                .filter(|item| is_removed(item.as_u64().unwrap()));
            items.map(Value::remove).collect()
        });
        let kept: Vec<u64> = (0..4).filter(|&item| !is_removed(item)).collect();
        assert_eq!(serde_json::from_str::<Vec<u64>>(&text).unwrap(), kept);
    }
}

#[test]
fn a_key_is_set_or_added_and_an_inner_edit_gives_way() {
    for (before, after) in [
        ("{ }", r#"{ "a":1}"#),
        (r#"{"b":1e3}"#, r#"{"b":1e3,"a":1}"#),
        (r#"{"\u0061": ["x"]}"#, r#"{"\u0061": 1}"#),
    ] {
        let changed = edited(before, |root| {
            let inner = strings(root).into_iter().map(|text| text.replace_text("y"));
            inner.chain([root.set("a", "1")]).collect()
        });
        assert_eq!(changed, after);
    }
}

#[test]
fn half_an_emoji_is_readable_and_stays_as_written() {
    let changed = edited(r#"["a\ud83d", "\\ud83d\ud83e\udd8a", "b"]"#, |root| {
        let texts: Vec<_> = root.items().filter_map(Value::as_str).collect();
        assert_eq!(texts, ["a\u{fffd}", "\\ud83d🦊", "b"]);
        vec![root.items().last().unwrap().replace_text("\"")]
    });
    assert_eq!(changed, r#"["a\ud83d", "\\ud83d\ud83e\udd8a", "\""]"#);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn rewriting_every_string_as_itself_changes_nothing(
        texts in prop::collection::vec(r#"[a"\\\n,:\]}雪 ]{0,6}"#, 3),
        pretty: bool,
    ) {
        let value = json!({&texts[0]: [texts[1], -1.5, {}, [[]], null], "zz": {"k": texts[2]}});
        let text = if pretty { format!("{value:#}") } else { value.to_string() };
        let changed = edited(&text, |root| {
            let rewrite = |text: Value<'_>| text.replace_text(text.as_str().unwrap());
            strings(root).into_iter().map(rewrite).collect()
        });
        prop_assert_eq!(changed, text);
    }
}
