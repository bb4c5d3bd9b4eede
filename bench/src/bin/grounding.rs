//! The grounding indicator. The Markdown parser that it stands on is its floor.

use std::hint::black_box;

use elitea_policy::grounding::grounding;
use harness::text::{repeated, sentences};
use harness::{growth, ours, peer};

fn main() {
    let answer = |bytes| {
        sentences(
            bytes,
            &[
                " [1]. ",
                " [2, 3]. ",
                ". ",
                " `x[0]`.\n\n",
                " **now** [4].\n- ",
            ],
        )
    };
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
    let count = |text: &String| grounding(text, 4);
    growth("Grounding", 20_000, answer, count);
    growth(
        "Grounding, open brackets",
        20_000,
        |bytes| repeated(". [1, ", bytes),
        count,
    );
    growth(
        "Grounding, nested emphasis",
        20_000,
        |bytes| repeated("*a ", bytes / 2) + &repeated(" a*", bytes / 2),
        count,
    );
}
