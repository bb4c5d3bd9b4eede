//! The rows that have a target, as bars on a log scale.

use super::table::{Standing, three_digits};

const WIDTH: usize = 1080;
const LABEL_WIDTH: f64 = 480.0;
const DECADE_WIDTH: f64 = 112.0;
const ROW_HEIGHT: usize = 22;
const TOP: usize = 32;

pub(super) fn svg(rows: &[Standing<'_>]) -> String {
    let bottom = TOP + rows.len() * ROW_HEIGHT;
    let height = bottom + 32;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">
<title>Speed as a ratio to the fastest peer</title><rect width="100%" height="100%" fill="#fff"/>
<text x="{LABEL_WIDTH}" y="16">Times the speed of the fastest peer (log scale). The tick is the target.</text>
"##
    );
    for ratio in [0.1, 1.0, 10.0, 100.0] {
        let (x, y) = (position(ratio), bottom + 20);
        let colour = if ratio == 1.0 { "#555" } else { "#ddd" };
        svg += &format!(
            r#"<path d="M{x} {TOP}V{bottom}" stroke="{colour}"/><text x="{x}" y="{y}" text-anchor="middle">{ratio}x</text>
"#
        );
    }
    for (index, row) in rows.iter().enumerate() {
        svg += &bar(row, TOP + index * ROW_HEIGHT);
    }
    svg + "</svg>\n"
}

fn bar(row: &Standing<'_>, y: usize) -> String {
    let [one, ours, target] = [1.0, row.ratio, row.target].map(position);
    let (left, width) = (one.min(ours), (ours - one).abs().max(1.0));
    let (label_x, note_x) = (LABEL_WIDTH - 8.0, one.max(ours).max(target) + 6.0);
    let is_met = row.ratio >= row.target;
    let colour = if is_met { "#2563eb" } else { "#d97706" };
    let (work, peer, ratio) = (text(row.work), text(row.peer), three_digits(row.ratio));
    format!(
        r##"<g transform="translate(0 {y})"><text x="{label_x}" y="14" text-anchor="end">{work}</text><rect x="{left}" y="4" width="{width}" height="13" fill="{colour}"/><path d="M{target} 1v19" stroke="#000" stroke-width="2"/><text x="{note_x}" y="14">{ratio}x {peer}</text></g>
"##
    )
}

fn position(ratio: f64) -> f64 {
    (LABEL_WIDTH + (ratio.max(0.1).log10() + 1.0) * DECADE_WIDTH).round()
}

fn text(name: &str) -> String {
    let name = name.replace('`', "");
    name.replace('&', "&amp;").replace('<', "&lt;")
}
