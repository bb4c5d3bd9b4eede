//! `token`: API tokens.

use std::collections::BTreeMap;
use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use elitea_policy::access::Role;
use elitea_policy::scope::MAX_ID;
use elitea_policy_control::tokens;
use elitea_policy_store::Store;

use crate::config::Storage;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print a new API token. It is shown only this once
    Create {
        /// The person or service. All tokens with one name are one person
        #[arg(long, value_name = "NAME")]
        user: String,
        /// What the token may do
        #[arg(long, value_parser = role())]
        role: Role,
        /// The one project where the role holds [default: the whole platform]
        #[arg(long, value_name = "ID", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_ID)))]
        project: Option<u32>,
        #[command(flatten)]
        storage: Storage,
    },
    /// List the tokens, without their text
    List(Storage),
    /// Revoke a token
    Revoke {
        /// Its number in `token list`
        id: u32,
        #[command(flatten)]
        storage: Storage,
    },
}

pub(crate) async fn run(command: Command) -> Result<ExitCode> {
    let store = match command {
        Command::Create {
            user,
            role,
            project,
            storage,
        } => {
            let store = storage.open().await?;
            writeln!(
                stdout(),
                "{}",
                tokens::create(&store, &user, role, project).await?
            )?;
            store
        }
        Command::List(storage) => {
            let store = storage.open_existing().await?;
            list(&store).await?;
            store
        }
        Command::Revoke { id, storage } => {
            let store = storage.open_existing().await?;
            tokens::revoke(&store, id).await?;
            store
        }
    };
    store.close().await;
    Ok(ExitCode::SUCCESS)
}

async fn list(store: &Store) -> Result<()> {
    let mut reader = store.read().await?;
    let users = reader.users(None).await?.into_iter();
    let names: BTreeMap<_, _> = users.map(|user| (user.id, user.name)).collect();
    let mut out = stdout();
    writeln!(
        out,
        "ID     ROLE         PROJECT     STATE    CREATED               USER"
    )?;
    for token in reader.tokens().await? {
        let project = token
            .project_id
            .map_or("all".to_owned(), |id| id.to_string());
        let state = token.revoked_at.map_or("live", |_| "revoked");
        let name = names.get(&token.user_id).map_or("", String::as_str);
        let (id, role, created, user) = (token.id, token.role, token.created_at, token.user_id);
        writeln!(
            out,
            "{id:<6} {role:<12} {project:<11} {state:<8} {created:.0}  {name} (id {user})"
        )?;
    }
    Ok(())
}

fn role() -> impl TypedValueParser<Value = Role> {
    let names = PossibleValuesParser::new(Role::ALL.iter().map(|role| role.as_str()));
    names.try_map(|name| serde_json::from_value(name.into()))
}
