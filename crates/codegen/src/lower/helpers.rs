//! The functions that stages add, one for each name however many threads ask.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;
use spirv_llc_ir::{Body, Builder, EntityRef, Function, FunctionData, Module, Type, Types};
pub(crate) use spirv_llc_transforms::OWN_PREFIX;

use crate::support::error::Result;

/// Starts the name of a helper that LLVM's backend has too, under the same name.
pub(crate) const INTRINSIC_PREFIX: &str = "spirv.llvm_";

pub(crate) fn has_helper_name(name: &str) -> bool {
    name.starts_with(INTRINSIC_PREFIX) || name.starts_with(OWN_PREFIX)
}

/// Helpers are numbered after the module's functions, in an order that depends on thread timing.
/// The pipeline emits them in order of name.
pub(crate) struct Helpers {
    first: usize,
    declarations: boxcar::Vec<FunctionData>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    by_name: HashMap<Box<str>, Function>,
    unlowered: Vec<(Function, Body)>,
}

impl Helpers {
    pub(crate) fn new(module: &Module) -> Self {
        Self {
            first: module.functions.len(),
            declarations: boxcar::Vec::new(),
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The helper of this name, which must determine all the other arguments.
    ///
    /// The first request runs `build` in the entry block. The body then passes through prepare
    /// functions and the legalizer like any other, so it may use any types and intrinsics.
    pub(crate) fn request(
        &self,
        types: &Types,
        name: &str,
        result: Type,
        params: &[Type],
        build: impl FnOnce(&mut Builder<'_>) -> Result<()>,
    ) -> Result<Function> {
        if let Some(&helper) = self.state().by_name.get(name) {
            return Ok(helper);
        }
        // Built without the lock, since a helper may request others.
        let mut body = Body::new(params);
        let entry = body.append_block();
        build(&mut Builder::new(&mut body, types, entry))?;

        let State { by_name, unlowered } = &mut *self.state();
        Ok(*by_name.entry(name.into()).or_insert_with(|| {
            let data = FunctionData::internal(name.into(), types.function(result, params));
            let helper = Function::new(self.first + self.declarations.push(data));
            unlowered.push((helper, body));
            helper
        }))
    }

    /// The declaration of a helper; `None` for a function of the module.
    pub(crate) fn declaration(&self, function: Function) -> Option<&FunctionData> {
        self.declarations.get(function.index().checked_sub(self.first)?)
    }

    /// The bodies built since the last call, if there are any.
    pub(crate) fn take_unlowered(&self) -> Option<Vec<(Function, Body)>> {
        Some(std::mem::take(&mut self.state().unlowered)).filter(|bodies| !bodies.is_empty())
    }

    /// The declarations, to be appended to the module's functions.
    pub(crate) fn into_declarations(self) -> impl Iterator<Item = FunctionData> {
        self.declarations.into_iter()
    }
}
