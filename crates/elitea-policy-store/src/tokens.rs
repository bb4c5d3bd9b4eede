//! Users and their API tokens. A token itself is never stored.

use elitea_policy::Timestamp;
use elitea_policy::access::{Principal, Role};
use schemars::JsonSchema;
use serde::Serialize;

use crate::column::params;
use crate::record::record;
use crate::{Reader, Result, Writer};

record! {
    /// A person or a service.
    #[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
    pub struct User in "users" {
        /// The id that suspensions, the ledger and audit events name.
        id: u32,
        /// The name.
        name: String,
    }
}

record! {
    /// An API token.
    #[derive(Debug, Clone, PartialEq, Eq)]
    pub struct Token in "tokens" {
        /// Its number.
        id: u32,
        /// The digest of its text.
        digest: String,
        /// Whose it is.
        user_id: u32,
        /// Its role.
        role: Role,
        /// The one project where the role holds.
        project_id: Option<u32>,
        /// When it was created.
        created_at: Timestamp,
        /// When it was revoked.
        revoked_at: Option<Timestamp>,
    }
}

record! {
    struct Holder in "tokens JOIN users ON users.id = user_id" {
        user_id: u32,
        name: String,
        role: Role,
        project_id: Option<u32>,
    }
}

impl Reader {
    /// The holder of the token with this digest, unless it was revoked.
    pub async fn principal(&mut self, digest: &str) -> Result<Option<Principal>> {
        let holder = self
            .find("WHERE digest = $1 AND revoked_at IS NULL", params![digest])
            .await?;
        Ok(holder.map(|holder: Holder| Principal {
            user_id: holder.user_id,
            user: holder.name,
            role: holder.role,
            project_id: holder.project_id,
        }))
    }

    /// Every token, oldest first.
    pub async fn tokens(&mut self) -> Result<Vec<Token>> {
        self.select("ORDER BY id", params![]).await
    }

    /// The users who hold or held a token for this project or the platform; for `None`, all.
    pub async fn users(&mut self, project_id: Option<u32>) -> Result<Vec<User>> {
        let clause = "WHERE $1 IS NULL OR id IN
            (SELECT user_id FROM tokens WHERE project_id IS NULL OR project_id = $1) ORDER BY id";
        self.select(clause, params![project_id]).await
    }

    /// The id of the user with this name, if they hold a live token for the project.
    pub async fn member(&mut self, name: &str, project_id: u32) -> Result<Option<u32>> {
        let sql = "SELECT user_id FROM tokens JOIN users ON users.id = user_id WHERE name = $1
            AND revoked_at IS NULL AND (project_id IS NULL OR project_id = $2) LIMIT 1";
        self.value(sql, params![name, project_id]).await
    }
}

impl Writer {
    /// The id of the user with this name, who is created if need be.
    pub async fn user_id(&mut self, name: &str) -> Result<u32> {
        match self
            .value("SELECT id FROM users WHERE name = $1", params![name])
            .await?
        {
            Some(id) => Ok(id),
            None => {
                self.insert_numbered(&User {
                    id: 0,
                    name: name.to_owned(),
                })
                .await
            }
        }
    }

    /// Saves a token and returns its number.
    pub async fn add_token(&mut self, token: &Token) -> Result<u32> {
        self.insert_numbered(token).await
    }

    /// Revokes a token. `None` if there is no live one with this number.
    pub async fn revoke_token(&mut self, id: u32) -> Result<Option<Token>> {
        let live = "WHERE id = $1 AND revoked_at IS NULL FOR UPDATE";
        let Some(mut token) = self.find::<Token>(live, params![id]).await? else {
            return Ok(None);
        };
        token.revoked_at = Some(self.now());
        self.update_from(&token, "revoked_at").await?;
        Ok(Some(token))
    }
}
