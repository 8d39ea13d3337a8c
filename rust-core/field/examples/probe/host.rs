//! How a probe's `respond` gets its request, and gives its response.

/// Natively: the request on stdin, the response on stdout, and the milliseconds it took on stderr.
#[cfg(not(target_arch = "wasm32"))]
pub fn main() -> std::io::Result<()> {
    use std::io::{Read, Write, stdin, stdout};

    let mut request = Vec::new();
    stdin().read_to_end(&mut request)?;
    let start = std::time::Instant::now();
    let response = crate::respond(&request);
    eprintln!("{}", start.elapsed().as_secs_f64() * 1e3);
    stdout().write_all(&response)
}

#[cfg(target_arch = "wasm32")]
pub fn main() {}

/// In WASM: the host writes its request into one buffer, which the response then replaces.
#[cfg(target_arch = "wasm32")]
mod exports {
    use std::cell::RefCell;

    thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

    /// Sets the buffer's length and returns its address.
    #[unsafe(no_mangle)]
    extern "C" fn probe_buffer(length: usize) -> *mut u8 {
        BUFFER.with_borrow_mut(|buffer| {
            buffer.resize(length, 0);
            buffer.as_mut_ptr()
        })
    }

    /// Answers the request in the buffer and returns the response's length.
    #[unsafe(no_mangle)]
    extern "C" fn probe_respond() -> usize {
        BUFFER.with_borrow_mut(|buffer| {
            *buffer = crate::respond(buffer);
            buffer.len()
        })
    }
}
