//! Work-group and sub-group functions, asynchronous copies, and Intel's block accesses.

use smallvec::smallvec;
use spirv_llc_ir::{Type, Value};
use spirv_llc_mc_desc::{GroupOperation, Opcode};

use super::{Signs, lane_suffix};
use crate::Result;
use crate::body::Decoder;
use crate::builtins::Sign::{self, Signed, Unsigned};
use crate::builtins::mangle::CType;
use crate::builtins::{Arg, Args};

/// The end of the name of the function whose arguments are the operands after the scope.
fn scoped_function(opcode: Opcode) -> Option<(&'static str, Signs)> {
    use Opcode as O;
    const INDEXED: Signs = &[Signed, Unsigned];
    Some(match opcode {
        O::GroupAll => ("all", &[Signed]),
        O::GroupAny => ("any", &[Signed]),
        O::GroupNonUniformElect => ("elect", &[Signed]),
        O::GroupNonUniformAll => ("non_uniform_all", &[Signed]),
        O::GroupNonUniformAny => ("non_uniform_any", &[Signed]),
        O::GroupNonUniformAllEqual => ("non_uniform_all_equal", &[Signed]),
        O::GroupNonUniformBroadcast => ("non_uniform_broadcast", INDEXED),
        O::GroupNonUniformBroadcastFirst => ("broadcast_first", &[Signed]),
        O::GroupNonUniformShuffle => ("shuffle", INDEXED),
        O::GroupNonUniformShuffleXor => ("shuffle_xor", INDEXED),
        O::GroupNonUniformShuffleUp => ("shuffle_up", INDEXED),
        O::GroupNonUniformShuffleDown => ("shuffle_down", INDEXED),
        O::GroupNonUniformRotateKHR => ("rotate", &[Signed, Signed, Unsigned]),
        O::GroupNonUniformBallot => ("ballot", &[Signed]),
        O::GroupNonUniformInverseBallot => ("inverse_ballot", &[Unsigned]),
        O::GroupNonUniformBallotBitExtract => ("ballot_bit_extract", &[Unsigned]),
        O::GroupNonUniformBallotFindLSB => ("ballot_find_lsb", &[Unsigned]),
        O::GroupNonUniformBallotFindMSB => ("ballot_find_msb", &[Unsigned]),
        _ => return None,
    })
}

/// The end of the name of a reduction or a scan.
fn arithmetic(opcode: Opcode) -> Option<(&'static str, Sign)> {
    let name = opcode.name().strip_prefix("Group")?;
    Some(match name.trim_start_matches("NonUniform").trim_end_matches("KHR") {
        "IAdd" | "FAdd" => ("add", Signed),
        "IMul" | "FMul" => ("mul", Signed),
        "SMin" | "FMin" => ("min", Signed),
        "SMax" | "FMax" => ("max", Signed),
        "UMin" => ("min", Unsigned),
        "UMax" => ("max", Unsigned),
        "BitwiseAnd" => ("and", Signed),
        "BitwiseOr" => ("or", Signed),
        "BitwiseXor" => ("xor", Signed),
        "LogicalAnd" => ("logical_and", Signed),
        "LogicalOr" => ("logical_or", Signed),
        "LogicalXor" => ("logical_xor", Signed),
        _ => return None,
    })
}

impl Decoder<'_> {
    pub(super) fn group(&mut self) -> Result<Option<Value>> {
        use Opcode as O;
        let inst = self.inst;
        match inst.opcode {
            O::GroupAsyncCopy => return self.async_copy().map(Some),
            O::GroupWaitEvents => return self.wait_for_events().map(Some),
            O::SubgroupBlockReadINTEL | O::SubgroupImageBlockReadINTEL => {
                return self.block_access("read").map(Some);
            }
            O::SubgroupBlockWriteINTEL | O::SubgroupImageBlockWriteINTEL => {
                return self.block_access("write").map(Some);
            }
            _ => {}
        }
        let Some(group) = inst.args.first().and_then(|&scope| self.group_name(scope)) else {
            return Ok(None);
        };
        let (name, args) = match (inst.opcode, inst.rest(1)) {
            (O::GroupBroadcast, &[value, id]) => {
                ("broadcast".into(), self.broadcast_args(group, value, id)?)
            }
            (O::GroupNonUniformBallotBitCount, &[operation, ballot]) => {
                let name = match GroupOperation(operation) {
                    GroupOperation::InclusiveScan => "ballot_inclusive_scan",
                    GroupOperation::ExclusiveScan => "ballot_exclusive_scan",
                    _ => "ballot_bit_count",
                };
                (name.into(), smallvec![self.arg(ballot, Unsigned)?])
            }
            (opcode, ids) if let Some((name, signs)) = scoped_function(opcode) => {
                let is_clustered = opcode == O::GroupNonUniformRotateKHR && ids.len() == 3;
                let name = if is_clustered { "clustered_rotate" } else { name };
                (name.into(), self.signed_args(ids, signs)?)
            }
            (opcode, &[operation, ref ids @ ..]) if let Some((name, sign)) = arithmetic(opcode) => {
                let family = if opcode.name().contains("NonUniform") { "non_uniform_" } else { "" };
                let name = match GroupOperation(operation) {
                    GroupOperation::Reduce => format!("{family}reduce_{name}"),
                    GroupOperation::InclusiveScan => format!("{family}scan_inclusive_{name}"),
                    GroupOperation::ExclusiveScan => format!("{family}scan_exclusive_{name}"),
                    GroupOperation::ClusteredReduce => format!("clustered_reduce_{name}"),
                    _ => return Ok(None),
                };
                let signs: Signs = if sign == Signed { &[Signed, Unsigned] } else { &[Unsigned] };
                (name, self.signed_args(ids, signs)?)
            }
            _ => return Ok(None),
        };
        self.call_with_ints(&format!("{group}_{name}"), args).map(Some)
    }

    /// OpenCL C takes each dimension of the local id apart.
    fn broadcast_args(&mut self, group: &str, value: u32, id: u32) -> Result<Args> {
        let mut args: Args = smallvec![self.arg(value, Unsigned)?];
        let id = self.value(id)?;
        let given = self.ty(id);
        self.inst.ensure(given.lanes() <= 3)?;
        let wanted = if group == "sub_group" { Type::I32 } else { self.size_type() };
        for lane in 0..given.lanes() {
            let part = if given.is_vector() { self.b().extract_lane(id, lane) } else { id };
            let part = self.b().zext_or_trunc(part, wanted);
            args.push(self.number_arg(part, Unsigned));
        }
        Ok(args)
    }

    fn async_copy(&mut self) -> Result<Value> {
        let [_, target, source, count, stride, event] = self.inst.take()?;
        let element = self.pointee_of(target)?;
        self.inst.ensure(element.scalar_bits().is_some())?;
        let mut args = Args::new();
        for (id, qualifiers) in [(target, ""), (source, "K")] {
            let pointer = self.value(id)?;
            args.push(self.pointer_arg(pointer, CType::number(element, Unsigned), qualifiers)?);
        }
        args.extend(self.signed_args(&[count, stride], &[Unsigned])?);
        let event = self.value(event)?;
        args.push(Arg { value: event, c_type: CType::named("ocl_event") });
        self.call("async_work_group_strided_copy", &args, self.result)
    }

    fn wait_for_events(&mut self) -> Result<Value> {
        let [_, count, events] = self.inst.take()?;
        let events = self.value(events)?;
        let events = self.generic(events);
        let args =
            [self.arg(count, Signed)?, self.pointer_arg(events, CType::named("ocl_event"), "")?];
        self.call("wait_group_events", &args, Type::VOID)
    }

    /// Such as `intel_sub_group_block_read_us4`.
    fn block_access(&mut self, verb: &str) -> Result<Value> {
        let inst = self.inst;
        let is_read = inst.opcode.has_result();
        let on_image = inst.opcode.name().contains("Image");
        inst.ensure(inst.args.len() == 1 + usize::from(on_image) + usize::from(!is_read))?;
        let signs: Signs = if on_image { &[Signed, Signed, Unsigned] } else { &[Unsigned] };
        let mut args = self.signed_args(inst.args, signs)?;
        let data = if is_read { self.result } else { self.ty(args[args.len() - 1].value) };
        if !on_image {
            let element = CType::number(data.scalar(), Unsigned);
            args[0] = self.pointer_arg(args[0].value, element, if is_read { "K" } else { "" })?;
        }
        let width = match data.scalar_bits() {
            Some(8) => "_uc",
            Some(16) => "_us",
            Some(64) => "_ul",
            _ => "",
        };
        let lanes = lane_suffix(data);
        self.call(&format!("intel_sub_group_block_{verb}{width}{lanes}"), &args, self.result)
    }
}
