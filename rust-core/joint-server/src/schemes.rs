//! Which scheme serves which kind of key.

/// Evaluates `$body` with `$S` as the [`keymoot_joint::Scheme`] of `$kind`.
macro_rules! with_scheme {
    ($kind:expr, $S:ident => $body:expr) => {
        match $kind {
            keymoot::keys::Kind::Aes | keymoot::keys::Kind::Hmac | keymoot::keys::Kind::Kmac => {
                type $S = keymoot_garbling::Session;
                $body
            }
            keymoot::keys::Kind::Gladius => {
                type $S = keymoot_gladius::servers::Gladius;
                $body
            }
            other => Err(keymoot::Error::invalid(format!("{} is not a kind of joint key", other.name()))),
        }
    };
}
pub(crate) use with_scheme;
