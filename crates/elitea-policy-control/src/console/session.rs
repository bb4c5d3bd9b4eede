//! Signing in, and telling our own forms from forged ones.
//!
//! The cookie holds the API token itself, so a session works on every replica and ends the moment
//! its token is revoked.

use askama::Template;
use axum::Form;
use axum::extract::{FromRequest, FromRequestParts, RawForm, Request, State};
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use elitea_policy::access::{Permission, Principal};
use elitea_policy::sha256_digest;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::page::{Problem, Shown, render};
use crate::{Control, Error};

const COOKIE_NAME: &str = "elitea_policy_console";
const SESSION_SECONDS: u32 = 12 * 3600;
const SIGN_IN: &str = "/console/sign-in";

/// A signed-in person.
pub(super) struct Session {
    pub(super) control: Control,
    pub(super) user: Principal,
    /// What every form of this session must send back.
    pub(super) form_token: String,
}

impl Session {
    /// Whether the person holds a permission wherever their role reaches.
    pub(super) fn may(&self, permission: Permission) -> bool {
        self.user.may(permission, self.user.project_id)
    }
}

impl FromRequestParts<Control> for Session {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, control: &Control) -> Result<Self, Response> {
        let to_sign_in = || Redirect::to(SIGN_IN).into_response();
        let token = cookie(&parts.headers).ok_or_else(to_sign_in)?;
        match control.authenticate(token).await {
            Ok(user) => Ok(Self {
                control: control.clone(),
                user,
                form_token: sha256_digest(format!("console form:{token}")),
            }),
            Err(error) if error.status() == StatusCode::UNAUTHORIZED => Err(to_sign_in()),
            Err(error) => Err(Problem::from(error).into_response()),
        }
    }
}

/// A form that one of the session's own pages sent.
pub(super) struct Submitted<T>(pub(super) Session, pub(super) T);

/// A form with only a button.
#[derive(Deserialize)]
pub(super) struct NoFields {}

impl<T: DeserializeOwned> FromRequest<Control> for Submitted<T> {
    type Rejection = Response;

    async fn from_request(request: Request, control: &Control) -> Result<Self, Response> {
        #[derive(Deserialize)]
        struct Proof {
            form_token: String,
        }
        let refuse = |error: Error| Problem::from(error).into_response();
        let (mut parts, body) = request.into_parts();
        let session = Session::from_request_parts(&mut parts, control).await?;
        let form = RawForm::from_request(Request::from_parts(parts, body), control).await;
        let RawForm(form) = form.map_err(IntoResponse::into_response)?;
        // Digests are compared, so that the time taken says nothing about the token.
        let is_ours =
            |proof: Proof| sha256_digest(proof.form_token) == sha256_digest(&session.form_token);
        if !serde_urlencoded::from_bytes(&form).is_ok_and(is_ours) {
            let problem = "this form is from another session; load the page again";
            return Err(refuse(Error::new("forbidden", problem)));
        }
        let fields = serde_urlencoded::from_bytes(&form).map_err(|e| refuse(Error::invalid(e)))?;
        Ok(Self(session, fields))
    }
}

/// Whether a browser says that the request comes from our own pages. This also covers the sign-in
/// form, which has no session yet.
pub(super) fn is_same_origin(headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin";
    }
    headers.get(ORIGIN).is_none_or(|origin| {
        let host = origin
            .to_str()
            .ok()
            .and_then(|origin| origin.split_once("://"));
        host.zip(headers.get(HOST))
            .is_some_and(|((_, host), own)| own == host)
    })
}

fn cookie(headers: &HeaderMap) -> Option<&str> {
    let lines = headers
        .get_all(COOKIE)
        .iter()
        .filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('='))
}

fn set_cookie(headers: &HeaderMap, token: &str, seconds: u32, then: &str) -> Response {
    let origin = headers.get(ORIGIN);
    let is_https = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if is_https { "; Secure" } else { "" };
    let cookie = format!(
        "{COOKIE_NAME}={token}; Path=/console; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"
    );
    ([(SET_COOKIE, cookie)], Redirect::to(then)).into_response()
}

pub(super) async fn home(session: Session) -> Redirect {
    if session.may(Permission::Suspend) {
        Redirect::to("/console/kill-switch")
    } else {
        Redirect::to("/console/approvals")
    }
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    refused: bool,
}

#[derive(Deserialize)]
pub(super) struct Credentials {
    token: String,
}

pub(super) async fn sign_in_page() -> Shown {
    render(&SignIn { refused: false })
}

pub(super) async fn sign_in(
    State(control): State<Control>,
    headers: HeaderMap,
    Form(credentials): Form<Credentials>,
) -> Shown {
    let token = credentials.token.trim();
    match control.authenticate(token).await {
        Ok(_) => Ok(set_cookie(&headers, token, SESSION_SECONDS, "/console")),
        Err(error) if error.status() == StatusCode::UNAUTHORIZED => {
            Ok((StatusCode::FORBIDDEN, render(&SignIn { refused: true })?).into_response())
        }
        Err(error) => Err(error.into()),
    }
}

pub(super) async fn sign_out(headers: HeaderMap, _: Submitted<NoFields>) -> Response {
    set_cookie(&headers, "", 0, SIGN_IN)
}
