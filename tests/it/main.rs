//! Tests of the real binary, over real sockets and pipes. One binary, so that it links once.

#![allow(clippy::unwrap_used)]

mod support;
mod surface;
