//! Zips.

use std::io::{Cursor, Write};

use elitea_policy_lint::{MAX_FILE_BYTES, Source};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{QUIET, SENDS, front_matter, lines, linter};

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        writer
            .start_file(
                *name,
                SimpleFileOptions::default().compression_level(Some(1)),
            )
            .unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn members_are_checked_and_find_their_children_in_the_zip_first() {
    let lead = front_matter("name: Lead\nnested_pipelines: [{name: Child}]");
    let child = |pipeline| front_matter(&format!("name: Child\n{pipeline}"));
    let bytes = zip(&[
        (
            "team.yaml",
            b"schema: elitea.team/v1\nname: T\nmembers: [members/lead.agent.md]",
        ),
        ("members/lead.agent.md", lead.as_bytes()),
        ("members/child.pipeline.md", child(QUIET).as_bytes()),
        ("__MACOSX/members/._lead.agent.md", b"\0\x05\xff"),
        ("avatars/lead.png", b"\xff"),
    ]);
    let report = linter("").lint([
        Source::new("t.team.zip", bytes),
        Source::new("c.pipeline.md", child(SENDS)),
    ]);
    assert_eq!(report.files, 3);
    assert_eq!(
        lines(&report),
        ["c.pipeline.md:6:5 error PIPELINE_HITL_REQUIRED"]
    );
}

#[test]
fn a_members_name_cannot_choose_an_ignore_entry() {
    let bytes = zip(&[(
        "drafts/a.pipeline.md",
        front_matter(&format!("name: A\n{SENDS}")).as_bytes(),
    )]);
    let linter =
        linter("ignore: [{files: '**/drafts/**', code: PIPELINE_HITL_REQUIRED, reason: drafts}]");
    let report = linter.lint([Source::new("export.zip", bytes)]);
    assert_eq!(
        lines(&report),
        ["export.zip/drafts/a.pipeline.md:6:5 error PIPELINE_HITL_REQUIRED"]
    );
    assert_eq!(
        report.findings[0].place.archive.as_deref(),
        Some("export.zip")
    );
}

#[test]
fn a_member_cannot_hide_behind_another_of_its_name() {
    let [sends, quiet] = [SENDS, QUIET].map(|it| front_matter(&format!("name: A\n{it}")));
    let mut bytes = zip(&[
        ("a.agent.md", sends.as_bytes()),
        ("b.agent.md", quiet.as_bytes()),
    ]);
    for at in Vec::from_iter(memchr::memmem::find_iter(&bytes, "b.agent.md")) {
        bytes[at] = b'a';
    }
    assert_eq!(
        lines(&linter("").lint([Source::new("a.zip", bytes)])),
        ["a.zip:1:1 error FILE_UNREADABLE/zip"]
    );
}

#[test]
fn a_zip_that_is_cut_short_expands_too_far_or_holds_too_much_is_refused() {
    let found =
        |bytes: Vec<u8>| lines(&linter("").lint([Source::new("a.agent.zip", bytes)])).concat();
    let half = vec![0xff; MAX_FILE_BYTES / 2];
    let bomb = zip(&[("a.json", &half), ("b.json", &half), ("c.json", b" ")]);
    assert_eq!(
        found(bomb[..100].to_vec()),
        "a.agent.zip:1:1 error FILE_UNREADABLE/zip"
    );
    assert_eq!(found(bomb), "a.agent.zip:1:1 error FILE_TOO_LARGE");

    let with_members = |count: usize| {
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        (0..count).for_each(|n| {
            writer
                .add_directory(n.to_string(), SimpleFileOptions::default())
                .unwrap()
        });
        found(writer.finish().unwrap().into_inner())
    };
    assert_eq!(with_members(4096), "");
    assert_eq!(with_members(4097), "a.agent.zip:1:1 error FILE_TOO_LARGE");
}
