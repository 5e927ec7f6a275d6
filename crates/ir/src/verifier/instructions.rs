//! The operand counts and types of each operation. The operands themselves are checked first.

use smallvec::SmallVec;

use super::{Checked, Origin, Rules};
use crate::{Access, CastOp, MaskedOp, Op, Ordering, RmwOp, Type, UNDEFINED_LANE, Value};

fn is_ints(ty: Type) -> bool {
    ty.int_bits().is_some()
}

fn is_floats(ty: Type) -> bool {
    ty.float_kind().is_some()
}

fn is_pointers(ty: Type) -> bool {
    ty.address_space().is_some()
}

/// `i1` in the shape of `ty`.
pub(super) fn mask_of(ty: Type) -> Type {
    ty.with_scalar(Type::I1)
}

fn is_valid_cast(op: CastOp, from: Type, to: Type) -> bool {
    let narrows = from.scalar_bits() > to.scalar_bits();
    let widens = from.scalar_bits() < to.scalar_bits();
    let lanes_suit = match op {
        CastOp::Trunc => is_ints(from) && is_ints(to) && narrows,
        CastOp::ZExt | CastOp::SExt => is_ints(from) && is_ints(to) && widens,
        CastOp::FpTrunc => is_floats(from) && is_floats(to) && narrows,
        CastOp::FpExt => is_floats(from) && is_floats(to) && widens,
        CastOp::FpToUi | CastOp::FpToSi => is_floats(from) && is_ints(to),
        CastOp::UiToFp | CastOp::SiToFp => is_ints(from) && is_floats(to),
        CastOp::PtrToInt => is_pointers(from) && is_ints(to),
        CastOp::IntToPtr => is_ints(from) && is_pointers(to),
        CastOp::AddrSpaceCast => {
            is_pointers(from) && is_pointers(to) && from.scalar() != to.scalar()
        }
        CastOp::Bitcast => {
            return match (from.scalar_bits(), to.scalar_bits()) {
                (Some(one), Some(other)) => one * from.lanes() == other * to.lanes(),
                _ => {
                    is_pointers(from) && from.scalar() == to.scalar() && from.lanes() == to.lanes()
                }
            };
        }
    };
    lanes_suit && mask_of(from) == mask_of(to)
}

impl Rules<'_> {
    /// The types of an operation's operands, of which there must be `N`.
    #[inline(always)]
    fn operand_types<const N: usize>(&self, inst: Value) -> Checked<[Type; N]> {
        self.types_of(self.dfg.operands(inst))
    }

    #[inline(always)]
    fn types_of<const N: usize>(&self, operands: &[Value]) -> Checked<[Type; N]> {
        require!(operands.len() == N, "expected {N} operands, found {}", operands.len());
        Ok(std::array::from_fn(|at| self.dfg.ty(operands[at])))
    }

    #[inline(always)]
    fn sized(&self, ty: Type) -> Checked<Type> {
        require!(
            self.module.types.is_sized(ty),
            "the type {} has no size",
            self.module.types.display(ty)
        );
        Ok(ty)
    }

    /// Checks any instruction but a phi or terminator.
    pub(super) fn instruction(&self, inst: Value) -> Checked {
        let node = &self.dfg[inst];
        let operands = self.dfg.operands_of(node);
        let types = &self.module.types;
        let result = match node.op {
            Op::Binary(op) => {
                let [left, right] = self.types_of(operands)?;
                let (suits, kind) = if op.is_float() {
                    (is_floats(left), "floats")
                } else {
                    (is_ints(left), "integers")
                };
                require!(suits && left == right, "{op} takes two {kind} of one type");
                left
            }
            Op::Gep(source) => self.gep(operands, source)?,
            Op::Load(access) => {
                require!(self.types_of::<1>(operands)?[0].is_pointer(), "load takes a pointer");
                self.access(access, node.ty, &[Ordering::Release, Ordering::AcqRel])?;
                node.ty
            }
            Op::Store(access) => {
                let [value, pointer] = self.types_of(operands)?;
                require!(pointer.is_pointer(), "store takes a value and a pointer");
                self.access(access, value, &[Ordering::Acquire, Ordering::AcqRel])?;
                Type::VOID
            }
            Op::Intrinsic(intrinsic) => return self.intrinsic(inst, intrinsic),
            Op::FNeg => {
                let [ty] = self.operand_types(inst)?;
                require!(is_floats(ty), "fneg takes a float");
                ty
            }
            Op::Cast(op) => {
                let [from] = self.operand_types(inst)?;
                let to = node.ty;
                let keeps_handle =
                    || op == CastOp::Bitcast && from == to && types.as_target(to).is_some();
                require!(
                    is_valid_cast(op, from, to) || keeps_handle(),
                    "{op} cannot convert {} to {}",
                    types.display(from),
                    types.display(to)
                );
                to
            }
            Op::ICmp(_) => {
                let [left, right] = self.operand_types(inst)?;
                require!(
                    left == right && (is_ints(left) || is_pointers(left)),
                    "icmp takes two integers or pointers of one type"
                );
                mask_of(left)
            }
            Op::FCmp(_) => {
                let [left, right] = self.operand_types(inst)?;
                require!(left == right && is_floats(left), "fcmp takes two floats of one type");
                mask_of(left)
            }
            Op::Select => {
                let [condition, if_true, if_false] = self.operand_types(inst)?;
                require!(if_true == if_false, "select chooses between two values of one type");
                require!(
                    condition == Type::I1 || condition == mask_of(if_true),
                    "select needs an i1, or one for each lane"
                );
                self.sized(if_true)?
            }
            Op::Freeze => self.sized(self.operand_types::<1>(inst)?[0])?,
            Op::ExtractElement => {
                let [vector, lane] = self.operand_types(inst)?;
                require!(
                    vector.is_vector() && lane.is_int(),
                    "extractelement takes a vector and an integer"
                );
                vector.scalar()
            }
            Op::InsertElement => {
                let [vector, element, lane] = self.operand_types(inst)?;
                let suits = vector.is_vector() && element == vector.scalar() && lane.is_int();
                require!(
                    suits,
                    "insertelement takes a vector, a value of its lanes' type and an integer"
                );
                vector
            }
            Op::Shuffle(mask) => {
                let [first, second] = self.operand_types(inst)?;
                let mask = &self.dfg[mask];
                require!(
                    first.is_vector() && first == second,
                    "shufflevector takes two vectors of one type"
                );
                require!(
                    node.ty.is_vector() && mask.len() == node.ty.lanes() as usize,
                    "the mask must fill the result"
                );
                let is_lane = |&lane: &u32| lane == UNDEFINED_LANE || lane < 2 * first.lanes();
                require!(mask.iter().all(is_lane), "the mask names a lane past both vectors");
                node.ty.with_scalar(first.scalar())
            }
            Op::ExtractValue(path) => {
                self.member(self.operand_types::<1>(inst)?[0], &self.dfg[path])?
            }
            Op::InsertValue(path) => {
                let [aggregate, member] = self.operand_types(inst)?;
                require!(
                    self.member(aggregate, &self.dfg[path])? == member,
                    "the value must have the member's type"
                );
                aggregate
            }
            Op::Call(callee) => match self.module.functions.get(callee) {
                Some(callee) => {
                    let is_declaration = !callee.is_defined;
                    let result =
                        self.call(callee.signature, self.dfg.operands(inst), is_declaration)?;
                    // As for its arguments, the lowering of a builtin checks a handle itself.
                    let is_retyped_handle = || {
                        self.origin == Origin::Stage
                            && is_declaration
                            && self.module.types.as_target(node.ty).is_some()
                    };
                    if result != node.ty && is_retyped_handle() { node.ty } else { result }
                }
                None => node.ty,
            },
            Op::Target(_) => node.ty,
            _ => self.rare_instruction(inst)?,
        };
        require!(node.ty == result, "the result must have the type {}", types.display(result));
        Ok(())
    }

    /// Checks an operation that few instructions have, and gives its result's type.
    fn rare_instruction(&self, inst: Value) -> Checked<Type> {
        let node = &self.dfg[inst];
        let operands = self.dfg.operands(inst);
        let types = &self.module.types;
        let all_are_sized =
            || operands.iter().try_for_each(|&operand| self.sized(self.dfg.ty(operand)).map(drop));
        Ok(match node.op {
            Op::Alloca(held, _) => {
                self.sized(held)?;
                let counts = operands.is_empty() || self.operand_types::<1>(inst)?[0].is_int();
                require!(
                    counts && node.ty.is_pointer(),
                    "alloca takes an integer and gives a pointer"
                );
                node.ty
            }
            Op::Fence(ordering, _) => {
                let [] = self.operand_types(inst)?;
                require!(ordering > Ordering::Monotonic, "a fence cannot be {ordering}");
                Type::VOID
            }
            Op::AtomicRmw(op, access) => {
                use RmwOp::*;
                let [pointer, value] = self.operand_types(inst)?;
                let suits = match op {
                    Xchg => true,
                    FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum => {
                        is_floats(value)
                    }
                    _ => is_ints(value),
                };
                require!(
                    pointer.is_pointer() && access.ordering.is_some(),
                    "atomicrmw takes a pointer and an ordering"
                );
                require!(suits, "atomicrmw {op} cannot take {}", types.display(value));
                self.access(access, value, &[Ordering::Unordered])?;
                value
            }
            Op::CmpXchg(access, failure) => {
                let [pointer, expected, new] = self.operand_types(inst)?;
                let suits =
                    pointer.is_pointer() && expected == new && (new.is_int() || new.is_pointer());
                require!(suits, "cmpxchg takes a pointer and two integers or pointers of one type");
                let can_fail_so =
                    matches!(failure, Ordering::Monotonic | Ordering::Acquire | Ordering::SeqCst);
                require!(
                    access.ordering.is_some() && can_fail_so,
                    "a failed cmpxchg cannot be {failure}"
                );
                self.access(access, new, &[Ordering::Unordered])?;
                let is_pair =
                    types.as_struct(node.ty).is_some_and(|pair| *pair.fields == [new, Type::I1]);
                if is_pair { node.ty } else { types.structure(&[new, Type::I1]) }
            }
            Op::MemCopy(..) | Op::MemMove(..) => {
                let [to, from, length] = self.operand_types(inst)?;
                require!(
                    to.is_pointer() && from.is_pointer() && length.is_int(),
                    "a copy takes two pointers and a length"
                );
                Type::VOID
            }
            Op::MemSet(_) => {
                let [to, byte, length] = self.operand_types(inst)?;
                require!(
                    to.is_pointer() && byte == Type::I8 && length.is_int(),
                    "memset takes a pointer, an i8 and a length"
                );
                Type::VOID
            }
            Op::Masked(op, _) => self.masked(op, self.operand_types(inst)?)?,
            Op::CallIndirect(signature) => {
                require!(
                    operands.first().is_some_and(|&callee| self.dfg.ty(callee).is_pointer()),
                    "a callee must be a pointer"
                );
                let result = self.call(signature, &operands[1..], false)?;
                let is_special = |ty| matches!(ty, Type::TOKEN | Type::METADATA);
                require!(
                    !is_special(result) && !operands.iter().any(|&it| is_special(self.dfg.ty(it))),
                    "an indirect call cannot take or return a token or metadata"
                );
                result
            }
            Op::InlineAsm(_) => {
                all_are_sized()?;
                if node.ty == Type::VOID { node.ty } else { self.sized(node.ty)? }
            }
            Op::Debug(_) => {
                require!(operands.len() <= 1, "a debug record describes one value");
                all_are_sized()?;
                Type::VOID
            }
            Op::Phi(_) => return Err("a phi must stand at the start of its block".into()),
            op if op.is_terminator() => {
                return Err("a terminator must stand at the end of its block".into());
            }
            _ => return Err("a block lists a value that is no instruction".into()),
        })
    }

    /// Checks the last instruction of a block, in a function that returns `result`.
    pub(super) fn terminator(&self, inst: Value, result: Type) -> Checked {
        require!(self.dfg.ty(inst) == Type::VOID, "a terminator has no result");
        match self.dfg[inst].op {
            Op::Return => {
                let suits = match self.dfg.operands(inst) {
                    &[value] => result != Type::VOID && self.dfg.ty(value) == result,
                    values => result == Type::VOID && values.is_empty(),
                };
                require!(suits, "the function must return {}", self.module.types.display(result));
            }
            Op::Branch(_) => require!(
                self.operand_types(inst)? == [Type::I1],
                "a branch's condition must be an i1"
            ),
            Op::Switch(_) => self.switch(inst)?,
            _ => drop(self.operand_types::<0>(inst)?),
        }
        Ok(())
    }

    fn switch(&self, inst: Value) -> Checked {
        let dfg = self.dfg;
        let operands = self.dfg.operands(inst);
        require!(
            !operands.is_empty() && operands.len() == dfg.blocks(inst).len(),
            "each case must have a block"
        );
        let ty = dfg.ty(operands[0]);
        let cases = &operands[1..];
        let is_case =
            |&case: &Value| dfg.ty(case) == ty && matches!(dfg[case].op, Op::Int(_) | Op::Wide(_));
        require!(
            ty.is_int() && cases.iter().all(is_case),
            "switch takes an integer and constants of its type"
        );
        let key = |&case: &Value| dfg.as_unsigned(case).ok_or_else(|| dfg.as_big(case));
        let mut keys: SmallVec<[_; 8]> = cases.iter().map(key).collect();
        keys.sort_unstable();
        require!(
            keys.windows(2).all(|pair| pair[0] != pair[1]),
            "two cases of a switch have the same value"
        );
        Ok(())
    }

    fn member(&self, aggregate: Type, path: &[u32]) -> Checked<Type> {
        let member = self.module.types.member_at(aggregate, path).filter(|_| !path.is_empty());
        member.ok_or_else(|| {
            format!("{} has no such member", self.module.types.display(aggregate)).into()
        })
    }

    #[inline(always)]
    fn access(&self, access: Access, ty: Type, forbidden: &[Ordering]) -> Checked {
        self.sized(ty)?;
        access.ordering.map_or(Ok(()), |ordering| self.atomic_access(ordering, ty, forbidden))
    }

    fn atomic_access(&self, ordering: Ordering, ty: Type, forbidden: &[Ordering]) -> Checked {
        let types = &self.module.types;
        require!(!forbidden.contains(&ordering), "this access cannot be {ordering}");
        require!(types.can_be_atomic(ty), "an access of {} cannot be atomic", types.display(ty));
        Ok(())
    }

    #[inline(always)]
    fn gep(&self, operands: &[Value], source: Type) -> Checked<Type> {
        let dfg = self.dfg;
        let types = &self.module.types;
        require!(
            operands.first().is_some_and(|&base| is_pointers(dfg.ty(base))),
            "getelementptr takes a pointer"
        );
        let mut result = dfg.ty(operands[0]);
        let mut reached = self.sized(source)?;
        for (at, &index) in operands[1..].iter().enumerate() {
            let ty = dfg.ty(index);
            require!(is_ints(ty), "an index must be an integer");
            if ty.is_vector() {
                require!(
                    !result.is_vector() || result.lanes() == ty.lanes(),
                    "the vectors must have one length"
                );
                result = ty.with_scalar(result.scalar());
            }
            if at > 0 {
                let position = match types.as_struct(reached) {
                    Some(_) => dfg.as_unsigned(index).filter(|_| ty.scalar() == Type::I32),
                    None => Some(0),
                };
                let member = position.and_then(|position| types.member(reached, position));
                reached = member.ok_or_else(|| {
                    format!("index {at} names no member of {}", types.display(reached))
                })?;
            }
        }
        Ok(result)
    }

    fn masked(&self, op: MaskedOp, operands: [Type; 3]) -> Checked<Type> {
        let loads = matches!(op, MaskedOp::Load | MaskedOp::Gather | MaskedOp::ExpandLoad);
        let [pointer, mask, value] =
            if loads { operands } else { [operands[1], operands[2], operands[0]] };
        let pointer_shape =
            if matches!(op, MaskedOp::Gather | MaskedOp::Scatter) { mask } else { Type::I1 };
        let suits = value.is_vector()
            && mask == mask_of(value)
            && is_pointers(pointer)
            && mask_of(pointer) == pointer_shape;
        require!(suits, "the operands do not suit llvm.{op}");
        Ok(if loads { value } else { Type::VOID })
    }

    fn call(&self, signature: Type, args: &[Value], is_declaration: bool) -> Checked<Type> {
        let types = &self.module.types;
        let Some(signature) = types.as_function(signature) else {
            return Err("a callee must be a function".into());
        };
        let fixed = signature.params.len();
        require!(
            args.len() == fixed || signature.variadic && args.len() > fixed,
            "the callee takes {fixed} arguments"
        );
        for (at, &arg) in args.iter().enumerate() {
            let ty = self.dfg.ty(arg);
            let expected = signature.params.get(at).copied().unwrap_or(ty);
            let is_retyped_handle = || {
                self.origin == Origin::Stage
                    && types.as_target(expected).is_some()
                    && (types.as_target(ty).is_some() || self.dfg[arg].op.is_constant())
            };
            // The lowering of a builtin checks its pointers and handles itself.
            let is_for_builtin = || {
                let has_handle = types.as_target(expected).or(types.as_target(ty)).is_some();
                let are_pointers = expected.is_pointer() && ty.is_pointer();
                self.origin == Origin::Stage && is_declaration && (has_handle || are_pointers)
            };
            require!(
                ty == expected || is_retyped_handle() || is_for_builtin(),
                "argument {} must have the type {}",
                at + 1,
                types.display(expected)
            );
            if ty != Type::METADATA && ty != Type::TOKEN {
                self.sized(ty)?;
            }
        }
        if matches!(signature.result, Type::VOID | Type::TOKEN) {
            Ok(signature.result)
        } else {
            self.sized(signature.result)
        }
    }
}
