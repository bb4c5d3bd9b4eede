//! Creating and revoking API tokens. This takes access to the database and has no HTTP route:
//! an administrator who could mint a second administrator could be both of two people.

use elitea_policy::Timestamp;
use elitea_policy::access::{Role, RunTokenKey, api_token, check_id, new_user_name, token_digest};
use elitea_policy::audit::{Actor, Draft, Kind, PLATFORM_CHAIN};
use elitea_policy_store::{Store, Token};

use crate::{Error, Result};

const RUN_TOKEN_KEY: &str = "run_token_key";

/// Creates a token, and its user if the name is new. The text is returned once and never stored.
pub async fn create(
    store: &Store,
    user: &str,
    role: Role,
    project_id: Option<u32>,
) -> Result<String> {
    let user = new_user_name(user)?;
    check_id("project", project_id)?;
    let text = api_token(&random()?);
    let mut writer = store.write_alone(Timestamp::now()).await?;
    let mut token = Token {
        id: 0,
        digest: token_digest(&text),
        user_id: writer.user_id(&user).await?,
        role,
        project_id,
        created_at: writer.now(),
        revoked_at: None,
    };
    token.id = writer.add_token(&token).await?;
    writer.audit(event("config.token.created", &token));
    writer.commit().await?;
    Ok(text)
}

/// Revokes the token with this number.
pub async fn revoke(store: &Store, id: u32) -> Result<()> {
    let mut writer = store.write(Timestamp::now()).await?;
    let token = writer
        .revoke_token(id)
        .await?
        .ok_or_else(|| Error::not_found("live token"))?;
    writer.audit(event("config.token.revoked", &token));
    Ok(writer.commit().await?)
}

pub(crate) async fn shared_run_token_key(store: &Store, now: Timestamp) -> Result<RunTokenKey> {
    let mut writer = store.write_alone(now).await?;
    let secret: String = match writer.setting(RUN_TOKEN_KEY).await? {
        Some(secret) => secret,
        None => hex::encode(random()?),
    };
    writer.set_setting(RUN_TOKEN_KEY, &secret).await?;
    writer.commit().await?;
    Ok(RunTokenKey::new(secret.as_bytes())?)
}

fn event(action: &str, token: &Token) -> Draft {
    let chain = token.project_id.unwrap_or(PLATFORM_CHAIN);
    Draft::new(Kind::ConfigChanged, action, chain, Actor::Operator)
        .about("api_token", token.id)
        .reason("user", token.user_id)
        .reason("role", token.role)
}

fn random() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    let failed = |error| Error::new("internal_error", format!("no random bytes: {error}"));
    getrandom::fill(&mut bytes).map_err(failed)?;
    Ok(bytes)
}
