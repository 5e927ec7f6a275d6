//! Pipes, as clang calls them: with the packet's size and alignment appended.

use spirv_llc_ir::{Type, Value};
use spirv_llc_mc_desc::{AccessQualifier, Opcode, Scope};

use super::call::Call;
use super::instruction::{instruction, scoped};
use super::{Lowering, with};
use crate::target::spirv_type::SpirvType;

pub(super) fn find(name: &str) -> Option<Lowering> {
    use Opcode as O;
    Some(match name {
        "__read_pipe_2" => instruction(O::ReadPipe),
        "__write_pipe_2" => instruction(O::WritePipe),
        "__read_pipe_2_bl" => blocking(O::ReadPipeBlockingALTERA),
        "__write_pipe_2_bl" => blocking(O::WritePipeBlockingALTERA),
        "__read_pipe_4" => instruction(O::ReservedReadPipe),
        "__write_pipe_4" => instruction(O::ReservedWritePipe),
        "__reserve_read_pipe" => instruction(O::ReserveReadPipePackets),
        "__reserve_write_pipe" => instruction(O::ReserveWritePipePackets),
        "__commit_read_pipe" => instruction(O::CommitReadPipe),
        "__commit_write_pipe" => instruction(O::CommitWritePipe),
        "__work_group_reserve_read_pipe" => {
            scoped(Scope::Workgroup, O::GroupReserveReadPipePackets)
        }
        "__work_group_reserve_write_pipe" => {
            scoped(Scope::Workgroup, O::GroupReserveWritePipePackets)
        }
        "__work_group_commit_read_pipe" => scoped(Scope::Workgroup, O::GroupCommitReadPipe),
        "__work_group_commit_write_pipe" => scoped(Scope::Workgroup, O::GroupCommitWritePipe),
        "__sub_group_reserve_read_pipe" => scoped(Scope::Subgroup, O::GroupReserveReadPipePackets),
        "__sub_group_reserve_write_pipe" => {
            scoped(Scope::Subgroup, O::GroupReserveWritePipePackets)
        }
        "__sub_group_commit_read_pipe" => scoped(Scope::Subgroup, O::GroupCommitReadPipe),
        "__sub_group_commit_write_pipe" => scoped(Scope::Subgroup, O::GroupCommitWritePipe),
        "__get_pipe_num_packets_ro" | "__get_pipe_num_packets_wo" => {
            instruction(O::GetNumPipePackets)
        }
        "__get_pipe_max_packets_ro" | "__get_pipe_max_packets_wo" => {
            instruction(O::GetMaxPipePackets)
        }
        "is_valid_reserve_id" => instruction(O::IsValidReserveId),
        _ => return None,
    })
}

/// A blocking access cannot fail, so any status that the call returns is 0.
fn blocking(opcode: Opcode) -> Lowering {
    with(move |call| {
        call.instruction(opcode, Type::VOID, &call.args.clone())?;
        Ok(call.b.zero(call.result))
    })
}

fn has_access(call: &Call<'_, '_>, operands: &[Value], wanted: AccessQualifier) -> bool {
    let handle =
        operands.iter().find_map(|&operand| SpirvType::of(call.cx.types, call.ty(operand)));
    matches!(handle, Some(SpirvType::Pipe { access }) if access == wanted)
}

pub(super) fn reads(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    has_access(call, operands, AccessQualifier::ReadOnly)
}

pub(super) fn writes(call: &Call<'_, '_>, _: Type, operands: &[Value]) -> bool {
    has_access(call, operands, AccessQualifier::WriteOnly)
}

pub(super) fn reads_or_writes(call: &Call<'_, '_>, result: Type, operands: &[Value]) -> bool {
    reads(call, result, operands) || writes(call, result, operands)
}
