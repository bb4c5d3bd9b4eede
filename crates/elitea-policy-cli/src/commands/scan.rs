//! `elitea-policy scan`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use elitea_policy::Refusal;
use elitea_policy::guardrail::{self, Cause, Guardrail, Refused, Stage, Stream, Verdict};
use elitea_policy::scope::{Caller, CallingAgent};

use crate::policy_file::PolicyOption;
use crate::terminal::{self, escape};
use crate::{Failure, Outcome};

const CHUNK_BYTES: usize = 64 << 10;
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Debug, clap::Args)]
pub(crate) struct Scan {
    /// A UTF-8 file [default: standard input]
    file: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyOption,
    /// Whose entries to apply [default: output, or input if no output entry applies]
    #[arg(long, value_parser = stage_parser())]
    stage: Option<Stage>,
    /// The project, for entries with a scope
    #[arg(long, value_name = "ID")]
    project: Option<u32>,
    /// An agent of that project
    #[arg(long, value_name = "ID", requires = "project")]
    agent: Option<u32>,
    /// The provider, for entries with a scope
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The model, for entries with a scope
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Print every verdict on standard error, as a line of JSON
    #[arg(long)]
    verdicts: bool,
}

fn stage_parser() -> impl TypedValueParser<Value = Stage> {
    PossibleValuesParser::new(Stage::ALL.map(Stage::as_str))
        .try_map(|name| Stage::from_name(&name).ok_or("no such stage"))
}

/// Why the text did not pass to its end.
enum Halt {
    Refused(Refused),
    Unreadable(io::Error),
    Unwritable(io::Error),
}

impl Scan {
    pub(crate) fn run(self) -> Result<Outcome, Failure> {
        let file = self.file.as_deref().filter(|file| *file != Path::new("-"));
        let name = file.unwrap_or(Path::new("standard input"));
        let input: Box<dyn Read> = match file {
            Some(file) => Box::new(File::open(file).map_err(|error| Failure::file(file, error))?),
            None => Box::new(io::stdin()),
        };
        let mut stream = self.guardrail(file)?.stream();
        let copied = copy(input, &mut stream, &mut io::stdout().lock());
        self.report(&stream.verdicts());
        match copied {
            Ok(()) => Ok(Outcome::Passed),
            Err(Halt::Refused(refused)) if refused.cause == Cause::Blocked => {
                terminal::complain(&format!("{}: {refused}", refused.code()));
                Ok(Outcome::Failed)
            }
            Err(Halt::Refused(refused)) => {
                let message = format!("{refused}; only the gateway calls classifiers");
                Err(Failure::new(refused.code(), message))
            }
            Err(Halt::Unreadable(error)) => Err(Failure::file(name, error)),
            Err(Halt::Unwritable(error)) => {
                terminal::print_with(|_| Err(error)).map(|()| Outcome::Passed)
            }
        }
    }

    fn guardrail(&self, file: Option<&Path>) -> Result<Guardrail, Failure> {
        // A pipe, such as `<(command)`, has no folder of its own.
        let place = file.filter(|file| file.is_file()).unwrap_or(Path::new("."));
        let (policy, Some(policy_file)) = self.policy.load(place)? else {
            return Ok(guardrail::secrets_masker().clone());
        };
        let caller = Caller {
            project_id: self.project,
            provider: self.provider.as_deref(),
            model: self.model.as_deref(),
            agent: CallingAgent::of(self.project, self.agent),
            user_id: None,
        };
        let stages = self
            .stage
            .map_or(vec![Stage::Output, Stage::Input], |stage| vec![stage]);
        let mut guardrails = stages
            .into_iter()
            .map(|stage| policy.guardrail(stage, &caller));
        guardrails.find(|guardrail| !guardrail.is_empty()).ok_or_else(|| {
            let file = policy_file.display();
            let advice = "add an entry under `guardrails`, or select one with `--stage`, `--project` or `--model`";
            Failure::new("NO_GUARDRAIL", format!("{file}: no guardrail applies; {advice}"))
        })
    }

    fn report(&self, verdicts: &[Verdict]) {
        for verdict in verdicts {
            let Verdict {
                row,
                detector,
                outcome,
                findings,
                labels,
                ..
            } = verdict;
            let line = match outcome {
                _ if self.verdicts => serde_json::to_string(verdict).unwrap_or_default(),
                guardrail::Outcome::Flagged | guardrail::Outcome::ErrorOpen => {
                    let labels = labels.join(", ");
                    format!(
                        "warning: `{row}`, detector `{detector}`: {outcome}, {findings} found ({labels})"
                    )
                }
                _ => continue,
            };
            // With that stream closed, there is nowhere left to say so.
            let _ = writeln!(io::stderr(), "{}", escape(&line));
        }
    }
}

/// Writes each part as soon as it is clean, so that the command can stand in a live pipe.
fn copy(input: impl Read, stream: &mut Stream, output: &mut impl Write) -> Result<(), Halt> {
    let not_text = || Halt::Unreadable(io::Error::other("not UTF-8 text; save it as UTF-8"));
    let mut input = BufReader::with_capacity(CHUNK_BYTES, input);
    let (mut unread, mut clean, mut is_start) = (Vec::new(), String::new(), true);
    while !stream.is_closed() {
        let chunk = match input.fill_buf() {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read.map_err(Halt::Unreadable)?,
        };
        let length = chunk.len();
        unread.extend_from_slice(chunk);
        input.consume(length);
        let whole = match std::str::from_utf8(&unread) {
            Err(cut) if cut.error_len().is_none() && length > 0 => {
                std::str::from_utf8(unread.split_at(cut.valid_up_to()).0)
            }
            text => text,
        };
        let text = whole.map_err(|_| not_text())?;
        let content = text.strip_prefix(BYTE_ORDER_MARK).filter(|_| is_start);
        clean.extend(content.map(|_| BYTE_ORDER_MARK));
        is_start &= text.is_empty();
        stream.feed(content.unwrap_or(text));
        unread.drain(..text.len());
        if length == 0 || stream.is_refused() {
            stream.close();
        }
        stream.release(&mut clean).map_err(Halt::Refused)?;
        let written = output
            .write_all(clean.as_bytes())
            .and_then(|()| output.flush());
        written.map_err(Halt::Unwritable)?;
        clean.clear();
    }
    Ok(())
}
