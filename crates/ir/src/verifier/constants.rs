//! Constants and constant expressions.

use cranelift_entity::EntityRef;

use super::{Checked, Origin, Rules};
use crate::limits::{MAX_NESTING, is_too_deep};
use crate::{GlobalValue, Op, STRUCTOR_ARRAYS, Type, Value};

/// Checks the constants of one graph, each once.
pub(super) struct Constants<'a> {
    rules: Rules<'a>,
    /// For each constant that is checked, one more than how deep it nests.
    heights: Vec<u16>,
}

impl<'a> Constants<'a> {
    pub(super) fn new(rules: Rules<'a>) -> Self {
        Self { rules, heights: vec![0; rules.dfg.len()] }
    }

    /// Checks that `value` is a constant. `is_listed` tells which nodes are instructions.
    pub(super) fn check(&mut self, value: Value, is_listed: &impl Fn(Value) -> bool) -> Checked {
        self.height(value, 0, is_listed).map(drop)
    }

    /// A cycle nests without end, so the limit on depth finds it too.
    fn height(
        &mut self,
        value: Value,
        depth: u16,
        is_listed: &impl Fn(Value) -> bool,
    ) -> Checked<u16> {
        let Rules { module, dfg, .. } = self.rules;
        require!(value.index() < dfg.len(), "an operand is never defined");
        let known = self.heights[value.index()];
        require!(
            !is_too_deep(u32::from(depth + known.max(1)) - 1),
            "a constant or alias refers to itself, or nests more than {MAX_NESTING} deep"
        );
        if known > 0 {
            return Ok(known);
        }
        let op = dfg[value].op;
        require!(!matches!(op, Op::Forward | Op::Replaced(_)), "an operand is never defined");
        if matches!(op, Op::Target(_)) && !is_listed(value) {
            return Ok(1);
        }
        let is_expression = op.is_pure() && !matches!(op, Op::Phi(_) | Op::Alloca(..) | Op::Freeze);
        require!(
            (op.is_constant() || is_expression) && !is_listed(value),
            "a constant holds a value that is not one"
        );
        let mut height = 1;
        for &operand in dfg.operands(value) {
            height = height.max(1 + self.height(operand, depth + 1, is_listed)?);
        }
        if let Op::Global(GlobalValue::Alias(alias)) = op
            && let Some(alias) = module.aliases.get(alias)
            && std::ptr::eq(dfg, &module.constants)
        {
            height = 1 + self.height(alias.aliasee, depth + 1, is_listed)?;
        }
        if is_expression {
            self.rules.instruction(value)?
        } else {
            self.rules.constant(value)?
        }
        self.heights[value.index()] = height;
        Ok(height)
    }
}

impl Rules<'_> {
    fn constant(&self, value: Value) -> Checked {
        let dfg = self.dfg;
        let types = &self.module.types;
        let ty = dfg.ty(value);
        let members = dfg.operands(value);
        let width = ty.scalar_bits().unwrap_or(0);
        let fits = |bits: u64| width >= 64 || bits >> width == 0;
        let is_well_formed = match dfg[value].op {
            Op::Aggregate => {
                let has_its_type = |(at, &member)| types.member(ty, at) == Some(dfg.ty(member));
                types.is_sized(ty)
                    && types.member_count(ty) == Some(members.len() as u64)
                    && (0..).zip(members).all(has_its_type)
            }
            _ if !members.is_empty() => false,
            Op::Int(bits) => ty.int_bits().is_some() && fits(bits),
            Op::Float(bits) => ty.float_kind().is_some() && fits(bits),
            Op::Wide(_) => {
                dfg.as_big(value).is_some_and(|bits| (65..=width.into()).contains(&bits.bits()))
            }
            Op::Data(bytes) => match (types.member(ty, 0), types.member_count(ty)) {
                (Some(element), Some(count))
                    if element.is_scalar() && types.as_struct(ty).is_none() =>
                {
                    let size =
                        element.scalar_bits().filter(|bits| matches!(bits, 8 | 16 | 32 | 64));
                    size.and_then(|bits| count.checked_mul((bits / 8).into()))
                        == Some(dfg[bytes].len() as u64)
                }
                _ => false,
            },
            Op::Null if width > 0 => self.origin == Origin::Stage,
            Op::Null | Op::Undef => types.is_sized(ty) || ty == Type::TOKEN,
            Op::Global(global) => self.module.checked_address_type(global) == Some(ty),
            _ => ty == Type::METADATA,
        };
        require!(is_well_formed, "a constant does not fit its type, {}", types.display(ty));
        if let Op::Global(global @ GlobalValue::Variable(_)) = dfg[value].op {
            let name = self.module.name(global);
            require!(!STRUCTOR_ARRAYS.contains(&name), "nothing may use the address of `@{name}`");
        }
        Ok(())
    }
}
