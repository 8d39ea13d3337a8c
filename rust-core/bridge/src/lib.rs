//! What the WASM modules share: conversions, the way to a server's sockets and disk, and the allocator.

pub mod convert;
pub mod host;
mod reader;

/// Wipes every allocation when it is freed: also the copies of secrets that libraries and the
/// bindings make, which no `Drop` of ours can reach.
#[global_allocator]
static ALLOCATOR: zeroizing_alloc::ZeroAlloc<std::alloc::System> =
    zeroizing_alloc::ZeroAlloc(std::alloc::System);
