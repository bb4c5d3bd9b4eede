//! The grounding indicator. The Markdown parser that it stands on is its floor.

use std::hint::black_box;

use elitea_policy::grounding::grounding;
use harness::text::{cited_answer as answer, repeated};
use harness::{ours, peer};

fn main() {
    for (size, text) in [
        ("2 KiB", answer(2 << 10)),
        ("1 MiB", answer(1 << 20)),
        (
            "100 KiB of Japanese",
            repeated(
                "注文は昨日出荷されました[1]。到着は未定です。\n\n",
                100 << 10,
            ),
        ),
    ] {
        let row = format!("Grounding, {size}");
        ours(&row).time(|| grounding(black_box(&text), 4));
        peer(&row, "floor: parsing the Markdown")
            .time(|| pulldown_cmark::Parser::new(black_box(&text)).count());
    }
}
