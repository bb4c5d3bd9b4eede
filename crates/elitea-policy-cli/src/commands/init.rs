//! `elitea-policy init`.

use std::fs;
use std::path::PathBuf;

use elitea_policy_lint::POLICY_FILE_NAMES;

use crate::policy_file::slashed;
use crate::{Failure, Outcome, terminal};

const POLICY: &str = include_str!("init.yaml");

#[derive(Debug, clap::Args)]
pub(crate) struct Init {
    /// Where to write elitea-policy.yaml
    #[arg(default_value = ".")]
    folder: PathBuf,
}

impl Init {
    pub(crate) fn run(self) -> Result<Outcome, Failure> {
        let files = POLICY_FILE_NAMES.map(|name| self.folder.join(name));
        if let Some(existing) = files.iter().find(|file| file.symlink_metadata().is_ok()) {
            let message = format!("{} exists already, and is left as it is", slashed(existing));
            return Err(Failure::new("POLICY_EXISTS", message));
        }
        let [file, ..] = files;
        let written = fs::create_dir_all(&self.folder).and_then(|()| fs::write(&file, POLICY));
        written.map_err(|error| Failure::file(&file, error))?;
        let file = slashed(&file);
        terminal::print(&format!(
            "wrote {}; next, run `elitea-policy check`\n",
            terminal::escape(&file)
        ))?;
        Ok(Outcome::Passed)
    }
}
