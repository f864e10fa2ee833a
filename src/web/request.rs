//! What a page is told of the HTTP request for it.

use url::Url;

/// A request for a page.
pub struct PageRequest<'a> {
    pub path: &'a str,
    pub query: &'a str,
    /// Where visitors find the hub. It ends in `/`, and may have a path that a proxy strips.
    pub base_url: &'a Url,
    /// Who has signed in, if anyone.
    pub member: Option<Member>,
}

/// A visitor who has signed in.
#[derive(Clone)]
pub struct Member {
    pub name: String,
    /// A browser goes on sending a password or a certificate, whatever the hub does.
    pub can_sign_out: bool,
    /// They have no token to give an assistant, which must sign in at the issuer as they did.
    pub is_from_issuer: bool,
}
