//! The pages, which are built into the binary. They are static: all that they show comes from the API, and is set as text.

use axum::Router;
use axum::http::header;
use axum::routing::get;
use include_dir::{Dir, include_dir};

const HTML: &str = "text/html; charset=utf-8";
const OWN_ONLY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// These are the hosts that Stripe.js needs.
const STRIPE: &str = "script-src 'self' https://js.stripe.com https://*.js.stripe.com; \
                      connect-src 'self' https://api.stripe.com; \
                      frame-src https://js.stripe.com https://*.js.stripe.com https://hooks.stripe.com";

/// A page or one of its assets.
pub struct File {
    path: String,
    media_type: &'static str,
    text: String,
    security_policy: String,
}

/// Lists the scripts, styles and pictures of a folder. They are served under `/assets/`.
pub fn assets(folder: Dir<'static>) -> Vec<File> {
    let asset = |file: &include_dir::File<'_>| {
        let media_type = match file.path().extension()?.to_str()? {
            "js" => "text/javascript; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "svg" => "image/svg+xml",
            _ => return None,
        };
        Some(File::new(&format!("/assets/{}", file.path().display()), media_type, file.contents_utf8()?))
    };
    folder.files().filter_map(asset).collect()
}

impl File {
    /// Makes a page that runs `/assets/<script>.js`.
    pub fn page(path: &'static str, script: &str) -> Self {
        Self::new(path, HTML, &include_str!("pages/page.html").replace("SCRIPT", script))
    }

    fn new(path: &str, media_type: &'static str, text: &str) -> Self {
        Self { path: path.into(), media_type, text: text.into(), security_policy: OWN_ONLY.into() }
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
    files.extend(assets(include_dir!("$CARGO_MANIFEST_DIR/src/gateway/pages")));
    let mut routes = Router::new();
    for File { path, media_type, text, security_policy } in files {
        let headers =
            [(header::CONTENT_TYPE, media_type.to_owned()), (header::CONTENT_SECURITY_POLICY, security_policy)];
        routes = routes.route(&path, get((headers, text)));
    }
    routes
}
