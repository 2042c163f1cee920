//! The pages, which are built into the binary. They are static: all that they show comes from the API, and is set as text.

use axum::Router;
use axum::http::header;
use axum::routing::get;

pub const SCRIPT: &str = "text/javascript; charset=utf-8";
pub const STYLE: &str = "text/css; charset=utf-8";
const HTML: &str = "text/html; charset=utf-8";
const OWN_ONLY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// These are the hosts that Stripe.js needs.
const STRIPE: &str = "script-src 'self' https://js.stripe.com https://*.js.stripe.com; \
                      connect-src 'self' https://api.stripe.com; \
                      frame-src https://js.stripe.com https://*.js.stripe.com https://hooks.stripe.com";

/// A page or one of its assets.
pub struct File {
    path: &'static str,
    media_type: &'static str,
    text: String,
    security_policy: String,
}

/// Lists files of the `pages` folder that is beside the caller. They are served under `/assets/`.
macro_rules! assets {
    ($media_type:expr; $($name:literal),+) => {
        [$($crate::gateway::pages::File::asset(
            concat!("/assets/", $name),
            $media_type,
            include_str!(concat!("pages/", $name)),
        )),+]
    };
}
pub(super) use assets;

impl File {
    /// Makes a page that runs `/assets/<script>.js`.
    pub fn page(path: &'static str, script: &str) -> Self {
        Self::asset(path, HTML, &include_str!("pages/page.html").replace("SCRIPT", script))
    }

    pub fn asset(path: &'static str, media_type: &'static str, text: &str) -> Self {
        Self { path, media_type, text: text.into(), security_policy: OWN_ONLY.into() }
    }

    /// Lets a page load Stripe's card form.
    pub fn with_stripe(self) -> Self {
        Self { security_policy: format!("{}; {STRIPE}", self.security_policy), ..self }
    }

    /// Lets any site show a page in a frame.
    pub fn embeddable(self) -> Self {
        Self { security_policy: self.security_policy.replace("; frame-ancestors 'none'", ""), ..self }
    }
}

/// Serves the rule sets' files, and those that they share.
pub fn routes<S: Clone + Send + Sync + 'static>(mut files: Vec<File>) -> Router<S> {
    files.extend(assets!(SCRIPT; "api.js", "dom.js", "words.js"));
    files.extend(assets!(STYLE; "style.css"));
    files.extend(assets!("image/svg+xml"; "icon.svg"));
    let mut routes = Router::new();
    for File { path, media_type, text, security_policy } in files {
        let headers =
            [(header::CONTENT_TYPE, media_type.to_owned()), (header::CONTENT_SECURITY_POLICY, security_policy)];
        routes = routes.route(path, get((headers, text)));
    }
    routes
}
