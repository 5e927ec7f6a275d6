//! SPIR-V-friendly IR, where a function has an instruction's name and its operands, literals
//! included. A name ends with its result's type where the arguments do not settle that.
//!
//! ```text
//! OpImageQuerySize %v2uint %image      __spirv_ImageQuerySize_Rint2(image)
//! ```

use spirv_llc_ir::{IntPredicate, Op, Type, Value};
use spirv_llc_mc_desc::{
    Category, Class, ImageOperands, Instruction, Opcode, OperandKind, Quantifier, StorageClass,
};

use super::Sign::{self, Signed, Unsigned};
use super::{Arg, Args, number_name};
use crate::Result;
use crate::body::Decoder;
use crate::context::Meaning;

impl Decoder<'_> {
    pub(super) fn friendly_function(&mut self) -> Result<Value> {
        use Opcode as O;
        let (inst, ty) = (self.inst, self.result);
        let mut args = self.friendly_args()?;
        // The translator knows these by the names that Intel first gave them.
        let stem = match inst.opcode {
            O::InBoundsAccessChain => "AccessChain".into(),
            O::CompositeConstructReplicateEXT => "CompositeConstruct".into(),
            opcode => opcode.name().replace("ALTERA", "INTEL"),
        };
        let name = format!("__spirv_{stem}{}", self.friendly_suffix()?);

        // The translator has bytes for a relational function's vector of booleans.
        let has_bytes =
            inst.opcode.class() == Class::RelationalAndLogical && !self.cx.options.for_compiler;
        let is_truths = |ty: Type| has_bytes && ty.is_vector() && ty.scalar() == Type::I1;
        for arg in &mut args {
            let ty = self.ty(arg.value);
            if is_truths(ty) {
                let bytes = self.b().sext_or_trunc(arg.value, ty.with_scalar(Type::I8));
                *arg = self.number_arg(bytes, Signed);
            }
        }
        match inst.opcode {
            _ if is_truths(ty) => {
                let bytes = self.call(&name, &args, ty.with_scalar(Type::I8))?;
                Ok(self.b().icmp_with(IntPredicate::Ne, bytes, 0))
            }
            O::BuildNDRange => self.call_for_struct(&name, &args),
            O::AbortKHR => {
                self.call(&name, &args[1..], ty)?;
                Ok(self.b().inst(Op::Unreachable, Type::VOID, &[]))
            }
            _ => self.call(&name, &args, ty),
        }
    }

    /// The operands, told apart by the grammar.
    fn friendly_args(&mut self) -> Result<Args> {
        let inst = self.inst;
        let opcode = inst.opcode;
        let head = usize::from(opcode.has_type()) + usize::from(opcode.has_result());
        let required = opcode.operands().iter().filter(|spec| spec.quantifier == Quantifier::One);
        inst.ensure(head + inst.args.len() >= required.count())?;
        let words: Vec<u32> = [0, 0][..head].iter().chain(inst.args).copied().collect();

        let mut args = Args::new();
        for operand in (Instruction { opcode, words: &words }).operands().skip(head) {
            let sign = match operand.kind {
                OperandKind::IdRef => sign_of(opcode, args.len()),
                _ => Signed,
            };
            args.push(match (operand.kind.category(), operand.words) {
                (Category::Id, &[id]) => self.id_arg(id, sign)?,
                (_, &[word]) if operand.kind != OperandKind::LiteralString => {
                    self.int_arg(word, sign)
                }
                _ => return Err(inst.unknown()),
            });
        }
        Ok(args)
    }

    /// A function cannot take a type, so it takes a value of that type.
    fn id_arg(&mut self, id: u32, sign: Sign) -> Result<Arg> {
        let Meaning::Type(ty) = self.cx.meaning(id) else { return self.arg(id, sign) };
        self.inst.ensure(self.types().is_sized(ty))?;
        let c_type = self.plain_c_type(self.cx.definition(self.inst, id)?, sign);
        Ok(Arg { value: self.b().undef(ty), c_type })
    }

    /// Such as `_Ruint4`.
    pub(super) fn result_suffix(&self, sign: Sign) -> Result<String> {
        let declaration = self.cx.definition(self.inst, self.inst.result_type)?;
        Ok(match self.result.scalar_bits() {
            Some(_) => format!("_R{}", number_name(self.result, sign)),
            None => format!("_R{}", self.plain_c_type(declaration, sign).spelling()),
        })
    }

    fn friendly_suffix(&self) -> Result<String> {
        use Opcode as O;
        let inst = self.inst;
        let sign = match inst.opcode {
            O::GenericCastToPtrExplicit => {
                return Ok(match StorageClass(inst.take::<2>()?[1]) {
                    StorageClass::CrossWorkgroup => "_ToGlobal".into(),
                    StorageClass::Workgroup => "_ToLocal".into(),
                    _ => "_ToPrivate".into(),
                });
            }
            O::BuildNDRange => return Ok(format!("_{}D", self.range_dimensions()?)),
            O::ImageRead | O::ImageSampleExplicitLod => {
                let mask = ImageOperands(inst.args.get(2).copied().unwrap_or(0));
                if mask.contains(ImageOperands::ZeroExtend) { Unsigned } else { Signed }
            }
            O::ReadClockKHR | O::UDot | O::UDotAccSat => Unsigned,
            O::SDot | O::SUDot | O::SDotAccSat | O::SUDotAccSat => Signed,
            O::ImageQuerySize | O::ImageQuerySizeLod => Signed,
            O::SubgroupBlockReadINTEL | O::SubgroupImageBlockReadINTEL => Signed,
            O::SubgroupImageMediaBlockReadINTEL => Signed,
            O::CooperativeMatrixLoadKHR | O::CooperativeMatrixLoadCheckedINTEL => Signed,
            O::CooperativeMatrixConstructCheckedINTEL | O::CompositeConstruct => Signed,
            O::ConvertHandleToImageINTEL | O::ConvertHandleToSampledImageINTEL => Signed,
            _ => return Ok(String::new()),
        };
        self.result_suffix(sign)
    }

    /// The dimensions of an `OpBuildNDRange`.
    pub(super) fn range_dimensions(&self) -> Result<u64> {
        let size = self.type_of(self.inst.take::<1>()?[0])?;
        Ok(self.types().as_array(size).map_or(1, |(_, length)| length))
    }
}

/// How the translator takes the operand at a position, scopes and literals counted.
fn sign_of(opcode: Opcode, position: usize) -> Sign {
    use Opcode as O;
    let is_unsigned = match opcode {
        O::AtomicUMin | O::AtomicUMax | O::GroupUMin | O::GroupUMax => true,
        O::GroupNonUniformUMin | O::GroupNonUniformUMax | O::UDot | O::UDotAccSat => true,
        O::SUDot | O::SUDotAccSat | O::EnqueueMarker => position == 1,
        O::GroupNonUniformInverseBallot
        | O::GroupNonUniformBallotBitExtract
        | O::GroupNonUniformBallotBitCount
        | O::GroupNonUniformBallotFindLSB
        | O::GroupNonUniformBallotFindMSB => true,
        O::GroupNonUniformBroadcast
        | O::GroupNonUniformShuffle
        | O::GroupNonUniformShuffleXor
        | O::GroupNonUniformShuffleUp
        | O::GroupNonUniformShuffleDown => position == 2,
        O::SubgroupShuffleINTEL | O::SubgroupShuffleXorINTEL => position == 1,
        O::SubgroupShuffleUpINTEL | O::SubgroupShuffleDownINTEL => position == 2,
        O::SubgroupBlockReadINTEL | O::SubgroupBlockWriteINTEL => true,
        O::SubgroupImageBlockWriteINTEL => position == 2,
        // A cluster's size.
        _ => opcode.class() == Class::NonUniform && position == 3,
    };
    if is_unsigned { Unsigned } else { Signed }
}
