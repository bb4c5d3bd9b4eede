//! Tells a password with no quotes from the code and prose that also follow the word.

use super::assignment::Sign;
use super::cursor::is_word;
use super::password::{contains, has_digit, is_one_of};

/// Types, keywords and the words of forms and manuals.
const NOT_VALUES: &str = "string boolean object unknown number binary integer optional required \
    function return lambda default const unsafe nullptr typeof incorrect invalid missing hidden \
    expected enabled disabled";
const TYPE_ENDINGS: &str = "Str STR String Bytes Array Buffer Type";
/// A compound name with one of these in it is read from somewhere.
const SOURCES: &str = "pass pwd secret cred token auth self. this. args. env conf setting opt ::";

/// A value with no quotes around it, and its surroundings.
pub(super) struct BareValue<'t> {
    pub(super) text: &'t [u8],
    pub(super) sign: Sign,
    pub(super) key_is_capitals: bool,
    /// What stands before the key.
    pub(super) lead: &'t [u8],
    pub(super) is_in_open_quote: bool,
    pub(super) next: Option<u8>,
    pub(super) after_space: Option<u8>,
}

impl BareValue<'_> {
    pub(super) fn is_secret(&self) -> bool {
        let on_next_line = self.sign.breaks_line && !self.sign.key_is_quoted;
        let is_statement =
            !has_digit(self.text) || self.text.iter().any(|byte| b"(=:".contains(byte));
        let is_after_string = self.is_in_open_quote && matches!(self.text, [b'+' | b'.', ..]);
        if on_next_line && is_statement || is_after_string {
            return false;
        }
        self.is_variable_of_environment() || !(self.is_code() || self.is_prose())
    }

    /// `DB_PASSWORD=…`, where the value is never an expression.
    fn is_variable_of_environment(&self) -> bool {
        let is_tight = !self.sign.is_colon && !self.sign.is_spaced;
        let is_argument = matches!(self.next, Some(b',' | b')' | b'"' | b'\''));
        self.key_is_capitals && is_tight && !is_argument && !self.key_is_field()
    }

    /// As in `self.password` or `$password`.
    fn key_is_field(&self) -> bool {
        matches!(self.lead, [.., b'.' | b'>' | b'$'])
    }

    /// As an argument, a field or a statement is.
    fn is_in_list(&self) -> bool {
        matches!(self.next, Some(b',' | b')' | b'}'))
            || self.next == Some(b';') && (self.sign.is_colon || self.sign.is_spaced)
            || matches!(self.after_space, Some(b'}' | b'|' | b'=' | b'?'))
            || self.lead.ends_with(b", ") && self.sign.is_spaced
    }

    fn is_code(&self) -> bool {
        let operators = self
            .text
            .iter()
            .take_while(|byte| b"*!([@:".contains(byte))
            .count();
        let (operators, expression) = self.text.split_at(operators);
        let in_name = |byte: &&u8| is_word(**byte) || b".:?".contains(byte);
        let (name, rest) = expression.split_at(expression.iter().take_while(in_name).count());
        match (name, rest) {
            ([b'0', b'x', ..], []) => self.is_in_list(),
            ([] | [b'0'..=b'9' | b'.' | b'?', ..], _) => false,
            (_, []) => self.is_name(name, !operators.is_empty()),
            (
                _,
                [b'(' | b'[' | b'<', inside @ ..]
                | [b'!', b'(', inside @ ..]
                | [b'-', b'>', inside @ ..],
            ) => {
                let is_closed = matches!(inside, [] | [.., b']' | b'>']) || self.next == Some(b')');
                is_closed || is_path(name) || name.contains(&b'_') || !has_digit(name)
            }
            (_, [b']' | b'>' | b'{', ..]) => !has_digit(name),
            _ => false,
        }
    }

    /// Whether this is a variable or a type. It could always be a password too, so it takes a
    /// sign in the name and one around it, or a strong sign in either.
    fn is_name(&self, name: &[u8], has_operator: bool) -> bool {
        let (is_spaced, is_in_list) = (self.sign.is_spaced, self.is_in_list());
        let is_type = self.sign.is_colon
            && (self.after_space == Some(b'=')
                || TYPE_ENDINGS
                    .split(' ')
                    .any(|end| name.ends_with(end.as_bytes())));
        if is_type || is_one_of(name, NOT_VALUES) {
            return true;
        }
        let is_source = !has_digit(name) && SOURCES.split(' ').any(|word| contains(name, word));
        if is_path(name) {
            return is_source || is_spaced || is_in_list || self.key_is_field();
        }
        let has_humps = name
            .windows(2)
            .any(|pair| matches!(pair, [b'a'..=b'z', b'A'..=b'Z']));
        let is_compound = has_humps || name.contains(&b'_');
        let is_declared = ["let ", "const ", "var ", ", "]
            .iter()
            .any(|word| self.lead.ends_with(word.as_bytes()));
        let is_assigned = is_spaced && (is_compound || is_declared || self.key_is_field());
        let is_typed = self.sign.is_colon && name.first().is_some_and(u8::is_ascii_uppercase);
        let is_passed = is_compound
            && (has_operator || (is_source || is_typed) && is_in_list || self.next == Some(b')'));
        !has_digit(name) && (is_assigned || is_passed)
    }

    /// `password: Specifies the…` in a manual.
    fn is_prose(&self) -> bool {
        let is_verb = matches!(self.text, [b'A'..=b'Z', rest @ .., b's'] if rest.iter().all(u8::is_ascii_lowercase));
        let goes_on = self
            .after_space
            .is_some_and(|byte| byte.is_ascii_alphabetic());
        self.sign.is_colon && (is_verb && goes_on || self.lead.ends_with(b":param "))
    }
}

fn is_path(name: &[u8]) -> bool {
    name.windows(2)
        .any(|pair| matches!(pair, [b'.' | b':', b'a'..=b'z' | b'A'..=b'Z' | b'_']))
}

/// `AsTheNameOfAType` is, and a random key practically never.
pub(super) fn is_made_of_words(value: &[u8]) -> bool {
    let is_word =
        |rest: &[u8]| (1..16).contains(&rest.len()) && rest.iter().all(u8::is_ascii_lowercase);
    let capitals = value
        .iter()
        .filter(|byte| byte.is_ascii_uppercase())
        .count();
    (4..=value.len() / 3).contains(&capitals)
        && value.split(u8::is_ascii_uppercase).skip(1).all(is_word)
}
