//! The limit on how much the stages may add to a module. A short instruction can expand into
//! thousands.

use std::sync::atomic::{AtomicUsize, Ordering};

use spirv_llc_ir::{Body, Module};
use spirv_llc_transforms::limits::{MAX_GROWTH, too_much_growth};

use crate::support::error::{Error, Result};

/// How many values have been added to the module's functions, on any thread.
#[derive(Default)]
pub(crate) struct Growth(AtomicUsize);

impl Growth {
    pub(crate) fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) <= MAX_GROWTH {
            Ok(())
        } else {
            Err(too_much_growth().into())
        }
    }

    /// Runs `work` and counts what it adds, unless the module is past the limit.
    pub(crate) fn track<T>(
        &self,
        body: &mut Body,
        work: impl FnOnce(&mut Body) -> Result<T>,
    ) -> Result<T> {
        self.check()?;
        let before = body.dfg.len();
        let result = work(body);
        // A function that passes the limit by itself keeps its own error, which names the
        // instruction.
        self.add((body.dfg.len() - before).min(MAX_GROWTH));
        result
    }

    /// The same, with a fault placed in the function of this name.
    pub(crate) fn track_function<T>(
        &self,
        module: &Module,
        name: &str,
        body: &mut Body,
        work: impl FnOnce(&mut Body) -> Result<T>,
    ) -> Result<T, Box<Error>> {
        self.track(body, work).map_err(|fault| fault.locate(module, name, body))
    }

    /// Reads a body of about so many instructions, and counts what it holds beyond what they
    /// explain: in bitcode, each function gets its own copy of the module's constants that it uses.
    pub(crate) fn track_reading(
        &self,
        instructions: usize,
        read: impl FnOnce() -> Result<Body>,
    ) -> Result<Body> {
        const NODES_PER_INSTRUCTION: usize = 16;
        self.check()?;
        read().inspect(|body| {
            self.add(body.dfg.footprint().saturating_sub(NODES_PER_INSTRUCTION * instructions))
        })
    }

    /// Forgets what was counted, when that work is thrown away.
    pub(crate) fn reset(&self) {
        self.0.store(0, Ordering::Relaxed);
    }

    fn add(&self, values: usize) {
        if values > 0 {
            self.0.fetch_add(values, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use spirv_llc_ir::{Body, Op, Type};

    use super::{Growth, MAX_GROWTH};

    #[test]
    fn functions_share_the_limit() {
        let growth = Growth((MAX_GROWTH - 1).into());
        let add_one = || {
            growth
                .track(&mut Body::default(), |body| Ok(body.dfg.leaf(Op::Undef, Type::I32)))
                .is_ok()
        };
        assert!(add_one() && growth.check().is_ok());
        assert!(add_one() && growth.check().is_err());
        assert!(!add_one());
    }
}
