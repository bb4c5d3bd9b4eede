//! The one spelling of a SHA-256 digest.

use sha2::{Digest, Sha256};

/// `sha256:` and the 64 lower-case hex digits of the hash of `bytes`.
pub fn sha256_digest(bytes: impl AsRef<[u8]>) -> String {
    spell(&Sha256::digest(bytes).into())
}

pub(crate) fn spell(hash: &[u8; 32]) -> String {
    let mut digits = [0; 64];
    // The buffer is exactly twice the input, so encoding cannot fail.
    let _ = hex::encode_to_slice(hash, &mut digits);
    String::with_capacity(71) + "sha256:" + str::from_utf8(&digits).unwrap_or_default()
}
