//! A scratch folder to run the command in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Every file is at the high tier, which requires hitl nodes.
pub(crate) const STRICT: &str =
    "version: 1\ntiers: {high: {require_hitl: true}}\nagents: [{files: '**', tier: high}]\n";

/// Refused at line 4, column 5.
pub(crate) const SENDS: &str = "entry_point: draft
nodes:
  - {id: draft, type: llm, transition: post}
  - {id: post, type: toolkit, toolkit_name: chat, tool: send_message}
";

pub(crate) struct Project(TempDir);

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Runs the command with the words of `line` as its arguments.
    pub(crate) fn run(&self, line: &str) -> Ran {
        run_in(self.0.path(), line)
    }
}

impl Ran {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The file, severity and code of each finding of `check --format json`.
    pub(crate) fn findings(&self) -> Vec<String> {
        let line = |finding: &Value| {
            ["file", "severity", "code"]
                .map(|key| finding[key].as_str().unwrap())
                .join(" ")
        };
        self.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect()
    }
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub(crate) fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_elitea-policy"));
    command
        .current_dir(folder)
        .args(line.split_whitespace())
        .env("NO_COLOR", "1");
    command
}

pub(crate) fn run_in(folder: &Path, line: &str) -> Ran {
    let output = command(folder, line).output().unwrap();
    Ran {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
