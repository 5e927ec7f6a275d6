//! DPC++ gives a call's accuracy as an attribute. It becomes `!fpmath`, which is how LLVM itself
//! says the same.
//!
//! ```text
//! call float @f(float %x) "fpbuiltin-max-error"="2.5"
//! ```
//!
//! becomes
//!
//! ```text
//! call float @f(float %x), !fpmath !{float 2.5}
//! ```

use spirv_llc_ir::{AttachmentKind, Body, MdNode, Metadata, StringAttribute, Type, Value};

/// The error that these attributes allow, in ULPs.
pub(crate) fn max_error(attributes: &[StringAttribute]) -> Option<f32> {
    let (_, text) = attributes.iter().find(|(key, _)| &**key == "fpbuiltin-max-error")?;
    // The strictest reading of a bound that is not a number cannot give a wrong result.
    Some(text.parse().ok().filter(|&ulps: &f32| ulps.is_finite() && ulps >= 0.0).unwrap_or(0.0))
}

#[cold]
pub(crate) fn attach_max_error(metadata: &Metadata, body: &mut Body, call: Value, ulps: f32) {
    let bound = metadata.push(MdNode::Float(Type::FLOAT, ulps.to_bits().into()));
    body.attach(call, AttachmentKind::FpMath, metadata.push(MdNode::Tuple([Some(bound)].into())));
}
