//! The page for a request that was refused before any site was looked at.

use bytes::Bytes;
use hyper::Response;

use super::frame::{Frame, Problem};
use super::links::Links;
use super::request::PageRequest;
use crate::config::Config;

pub fn page(config: &Config, request: &PageRequest<'_>, problem: &Problem) -> Response<Bytes> {
    let links = Links::new(config, request);
    problem.page(Frame::without_view(config, &links)).into_response(config, request)
}

/// For a request under a name that is not the hub's. Whoever controls that name may be reading the answer.
pub fn page_for_wrong_host(config: &Config, request: &PageRequest<'_>, problem: &Problem) -> Response<Bytes> {
    let mut links = Links::new(config, request);
    (links.root, links.sign_in, links.member) = ("/".into(), None, None);
    problem.page(Frame::bare(None, &links)).into_response(config, request)
}
