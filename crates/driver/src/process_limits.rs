//! The limits that `ulimit` sets, and how many threads they leave room for.

use std::num::NonZeroUsize;

use spirv_llc_ir::stack;

/// The address space that a thread takes: its stack, and the 128 MiB that glibc maps to place a
/// heap for it.
const BYTES_PER_THREAD: u64 = stack::AMPLE_BYTES as u64 + (128 << 20);

/// What is set aside for the compilation itself. It is generous, since a module may expand up to
/// its limits.
const RESERVED_BYTES: u64 = 2 << 30;
const RESERVED_PER_INPUT_BYTE: u64 = 128;

/// The most threads that a compilation may use. Running out of memory ends the process, so under a
/// cap, threads get only what the work itself cannot need.
pub(crate) fn threads(wanted: Option<NonZeroUsize>, input_bytes: usize) -> Option<NonZeroUsize> {
    let Some(cap) = system::memory() else { return wanted };
    let affordable = affordable_threads(cap.saturating_sub(mapped_bytes()), input_bytes);
    let wanted = wanted.or_else(|| std::thread::available_parallelism().ok());
    Some(wanted.map_or(NonZeroUsize::MIN, |wanted| wanted.min(affordable)))
}

fn affordable_threads(free_bytes: u64, input_bytes: usize) -> NonZeroUsize {
    let spare =
        free_bytes.saturating_sub(RESERVED_BYTES + RESERVED_PER_INPUT_BYTE * input_bytes as u64);
    let count = usize::try_from(spare / BYTES_PER_THREAD).unwrap_or(usize::MAX);
    NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN)
}

/// The address space that the process has taken already, or all of it if the system does not tell.
fn mapped_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let field = status.lines().find_map(|line| line.strip_prefix("VmSize:")?.strip_suffix("kB"));
    field
        .and_then(|kilobytes| kilobytes.trim().parse::<u64>().ok())
        .map_or(u64::MAX, |kilobytes| kilobytes << 10)
}

/// The size past which no file can be written.
#[cfg(feature = "cli")]
pub(crate) fn file_size() -> Option<u64> {
    system::file_size()
}

/// Whether the main thread's stack is known to be enough for any input.
#[cfg(feature = "cli")]
pub(crate) fn has_ample_main_stack() -> bool {
    system::has_main_stack_of(stack::AMPLE_BYTES as u64)
}

#[cfg(target_os = "linux")]
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
mod system {
    use rustix::process::{Resource, getrlimit};

    /// The lower of `ulimit -v` and `ulimit -d`.
    pub(super) fn memory() -> Option<u64> {
        [Resource::As, Resource::Data]
            .into_iter()
            .filter_map(|resource| getrlimit(resource).current)
            .min()
    }

    pub(super) fn file_size() -> Option<u64> {
        getrlimit(Resource::Fsize).current
    }

    pub(super) fn has_main_stack_of(bytes: u64) -> bool {
        getrlimit(Resource::Stack).current.is_none_or(|limit| limit >= bytes)
    }
}

#[cfg(not(target_os = "linux"))]
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
mod system {
    pub(super) fn memory() -> Option<u64> {
        None
    }

    pub(super) fn file_size() -> Option<u64> {
        None
    }

    pub(super) fn has_main_stack_of(_: u64) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::affordable_threads;

    #[test]
    fn only_a_generous_cap_pays_for_threads() {
        let threads = |cap_mib: u64, input_mib: usize| {
            affordable_threads(cap_mib << 20, input_mib << 20).get()
        };
        assert_eq!(
            [threads(200, 1), threads(2048, 1), threads(4096, 1), threads(4096, 100)],
            [1, 1, 14, 1]
        );
    }
}
