//! Makes QR codes, in a form that a page can draw.

use qrcode::{Color, QrCode};
use serde::Serialize;
use utoipa::ToSchema;

/// Scanners need this many light modules around a code.
const QUIET_ZONE: usize = 4;

#[derive(Serialize, ToSchema)]
pub struct Qr {
    /// The width and height of an SVG's `viewBox`, with the light margin.
    size: usize,
    /// The dark modules, as the `d` of an SVG path.
    path: String,
}

impl Qr {
    /// The text must be no longer than a link.
    pub fn of(text: &str) -> Self {
        let code = QrCode::new(text).expect("a code has room for any host's name and a token");
        let width = code.width();
        let dark = code.into_colors().into_iter().enumerate().filter(|(_, color)| *color == Color::Dark);
        let square = |(index, _)| format!("M{} {}h1v1h-1z", index % width + QUIET_ZONE, index / width + QUIET_ZONE);
        Self { size: width + 2 * QUIET_ZONE, path: dark.map(square).collect() }
    }
}
