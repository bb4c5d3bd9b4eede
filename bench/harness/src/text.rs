//! Seeded text, the same on every run.

const WORDS: &str = "the order was shipped to a customer in Lyon after payment had cleared and \
    support asked whether invoice 4471 should be refunded because delivery of two parcels took \
    longer than our contract with that carrier allows for express freight";

/// A small generator of numbers (xorshift).
pub struct Dice(u64);

impl Default for Dice {
    fn default() -> Self {
        Self(0x9E37_79B9_7F4A_7C15)
    }
}

impl Dice {
    /// A number from 0 to `bound - 1`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 32) as usize % bound
    }
}

/// At least `bytes` of English-like sentences, each closed by one of `endings`.
pub fn sentences(bytes: usize, endings: &[&str]) -> String {
    let words: Vec<_> = WORDS.split_whitespace().collect();
    let mut dice = Dice::default();
    let mut text = String::new();
    while text.len() < bytes {
        text.push_str("The");
        for _ in 0..5 + dice.below(14) {
            text.extend([" ", words[dice.below(words.len())]]);
        }
        text.push_str(endings[dice.below(endings.len())]);
    }
    text
}

/// `unit`, repeated to about `bytes`.
pub fn repeated(unit: &str, bytes: usize) -> String {
    unit.repeat(bytes / unit.len())
}

/// Sentences with citations, inline code, emphasis and lists.
pub fn cited_answer(bytes: usize) -> String {
    let endings = [
        " [1]. ",
        " [2, 3]. ",
        ". ",
        " `x[0]`.\n\n",
        " **now** [4].\n- ",
    ];
    sentences(bytes, &endings)
}

/// Paragraphs with fenced code between them.
pub fn prose_with_code(bytes: usize) -> String {
    sentences(
        bytes,
        &[". ", ".\n\n", ":\n```rust\nlet a: Vec<u8> = b;\n```\n"],
    )
}
