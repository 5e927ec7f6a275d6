//! Pipes, as clang calls them: not mangled, and with the packet's size and alignment.

use spirv_llc_ir::Value;
use spirv_llc_mc_desc::Opcode;

use crate::Result;
use crate::body::Decoder;
use crate::builtins::Handle;

impl Decoder<'_> {
    pub(super) fn pipe(&mut self) -> Result<Option<Value>> {
        use Opcode as O;
        let inst = self.inst;
        let stem = match inst.opcode {
            O::ReadPipe => "read_pipe_2",
            O::WritePipe => "write_pipe_2",
            O::ReadPipeBlockingALTERA => "read_pipe_2_bl",
            O::WritePipeBlockingALTERA => "write_pipe_2_bl",
            O::ReservedReadPipe => "read_pipe_4",
            O::ReservedWritePipe => "write_pipe_4",
            O::ReserveReadPipePackets | O::GroupReserveReadPipePackets => "reserve_read_pipe",
            O::ReserveWritePipePackets | O::GroupReserveWritePipePackets => "reserve_write_pipe",
            O::CommitReadPipe | O::GroupCommitReadPipe => "commit_read_pipe",
            O::CommitWritePipe | O::GroupCommitWritePipe => "commit_write_pipe",
            O::GetNumPipePackets => "get_pipe_num_packets",
            O::GetMaxPipePackets => "get_pipe_max_packets",
            _ => return Ok(None),
        };
        let [first] = inst.take()?;
        let (name, ids) = if inst.opcode.name().starts_with("Group") {
            let Some(group) = self.group_name(first) else { return Ok(None) };
            (format!("__{group}_{stem}"), inst.rest(1))
        } else if stem.starts_with("get") {
            let pipe = Handle::of(self.cx, self.cx.declared_type(inst, first)?)?;
            (format!("__{stem}_{}", pipe.access_suffix()), inst.args)
        } else {
            (format!("__{stem}"), inst.args)
        };
        let values = self.values(ids)?;
        self.call_unmangled(&name, &values, self.result).map(Some)
    }
}
