//! Stack variables, loads, stores and copies.

use smallvec::SmallVec;
use spirv_llc_ir::{AddressSpace, Align, EntityRef, Flags, Node, Op, Type, Value};
use spirv_llc_mc_desc::{Decoration, MemoryAccess, Opcode, StorageClass, Version};

use super::{Selected, Selector};
use crate::emit::fragment::TypeRef;
use crate::emit::pointee_types::{as_pointer, pointer_to};
use crate::target::literals::alignment_word;
use crate::target::spaces;

type AccessWords = SmallVec<[u32; 8]>;

impl Selector<'_, '_> {
    pub(super) fn stack_space(&self) -> AddressSpace {
        AddressSpace::new(self.program.target.private_address_space())
    }

    /// The `OpVariable` of an `alloca`.
    pub(super) fn variable(&mut self, inst: Value, ty: Type, align: Align) -> Selected {
        let pointee =
            ty.address_space().map_or(ty, |space| pointer_to(self.types, self.solved(inst), space));
        let pointer = match *self.dfg.operands(inst) {
            [] => self.out.pointer_type(pointee, self.stack_space()),
            [length, ..] => self.specialized_array_pointer(pointee, length),
        };
        let id = self.out.define_core(Opcode::Variable, pointer, &[StorageClass::Function]);
        self.out.variable_count += 1;
        self.decorate_result(inst, id);
        if self.program.target.has_physical_addressing() {
            self.out.decorate(id, Decoration::Alignment, &[alignment_word(align)]);
        }
        Selected { id, pointee }
    }

    /// The type of a variable that holds an array whose length is a specialisation constant.
    fn specialized_array_pointer(&mut self, element: Type, length: Value) -> TypeRef {
        let Op::Target(op) = self.dfg[length].op else {
            self.refuse("SPIR-V has no stack allocation of a variable size");
            return self.out.ty(element);
        };
        self.values[length.index()] = self.spirv_op(length, op);
        let operands = [self.out.ty(element).into(), self.value(length).into()];
        let array = self.out.declared_type(Opcode::TypeArray, &operands);
        self.out.declared_type(Opcode::TypePointer, &[StorageClass::Function.into(), array.into()])
    }

    /// The value of an `alloca`, which may be in another address space than the stack.
    pub(super) fn address_of_variable(&mut self, inst: Value) -> Selected {
        let mut variable = self.values[inst.index()];
        if !self.dfg.operands(inst).is_empty() {
            let ty = self.out.pointer_type(variable.pointee, self.stack_space());
            variable.id = self.out.define_core(Opcode::Bitcast, ty, &[variable.id]);
        }
        self.change_space(variable, self.stack_space(), self.space(inst))
    }

    /// The memory operands of a load or a store, if they are the usual two.
    #[inline(always)]
    fn only_alignment(&self, flags: Flags, align: Align) -> Option<[u32; 2]> {
        (flags.is_empty() && self.program.target.has_physical_addressing())
            .then(|| [MemoryAccess::Aligned.0, alignment_word(align)])
    }

    /// Emits any load or store, whose operands before the memory operands are `first`.
    #[inline(never)]
    fn access(&mut self, opcode: Opcode, first: &[u32], inst: Value, align: Align) {
        let mut words = AccessWords::from_slice(first);
        self.push_memory_operands(&mut words, inst, align);
        self.out.code.push(opcode, &words);
    }

    fn push_memory_operands(&mut self, words: &mut AccessWords, inst: Value, align: Align) {
        let flags = self.dfg[inst].flags;
        let is_device_address = |&operand: &Value| self.space(operand) == spaces::DEVICE_ADDRESS;
        let has_addresses = self.program.target.has_physical_addressing()
            || self.dfg.operands(inst).iter().any(is_device_address);
        let mut mask = if has_addresses { MemoryAccess::Aligned } else { MemoryAccess::None };
        if flags.contains(Flags::VOLATILE) {
            mask |= MemoryAccess::Volatile;
        }
        if flags.contains(Flags::NONTEMPORAL) {
            mask |= MemoryAccess::Nontemporal;
        }
        let takes_scopes = flags.contains(Flags::ATTACHED)
            && matches!(self.dfg[inst].op, Op::Load(_) | Op::Store(_));
        let scopes = if takes_scopes { self.alias_lists(inst) } else { SmallVec::new() };
        scopes.iter().for_each(|list| mask |= list.0);
        if mask != MemoryAccess::None {
            words.push(mask.0);
        }
        if has_addresses {
            words.push(alignment_word(align));
        }
        words.extend(scopes.iter().map(|list| list.2.into()));
    }

    /// The pointee of the pointers in `space` that `address` is typed to hold, if it is.
    fn held_pointee(&mut self, address: Value, space: AddressSpace) -> Option<Type> {
        let held = as_pointer(self.types, self.selected(address).pointee)?;
        (held.1 == space).then_some(held.0)
    }

    #[inline(always)]
    pub(super) fn load(&mut self, inst: Value, node: &Node, align: Align) -> Selected {
        let address = self.dfg.operands_of(node)[0];
        let mut ty = node.ty;
        let mut pointee = Type::VOID;
        if let Some(space) = ty.address_space() {
            pointee = self.held_pointee(address, space).unwrap_or_else(|| self.solved(inst));
            ty = pointer_to(self.types, pointee, space);
        }
        if self.program.target.is_vulkan() {
            self.uses.reads_outputs |= self.space(address) == spaces::OUTPUT;
        }
        let address = self.pointer(address, ty).into();
        let ty = self.out.ty(ty).into();
        let id = self.out.fresh();
        match self.only_alignment(node.flags, align) {
            Some([mask, bytes]) => {
                self.out.code.push_array(Opcode::Load, [ty, id.into(), address, mask, bytes])
            }
            None => self.access(Opcode::Load, &[ty, id.into(), address], inst, align),
        }
        Selected { id, pointee }
    }

    /// The storage class of a pointer, if nothing may be stored there.
    fn read_only_class(&self, pointer: Value) -> Option<StorageClass> {
        const READ_ONLY: [StorageClass; 3] =
            [StorageClass::UniformConstant, StorageClass::Input, StorageClass::PushConstant];
        let class = self.program.target.storage_class(self.space(pointer).number());
        class.filter(|class| READ_ONLY.contains(class))
    }

    #[inline(always)]
    pub(super) fn store(&mut self, inst: Value, node: &Node, align: Align) -> Selected {
        let operands = self.dfg.operands_of(node);
        let (value, address) = (operands[0], operands[1]);
        let mut ty = self.dfg.ty(value);
        if let Some(space) = ty.address_space() {
            let pointee =
                self.held_pointee(address, space).unwrap_or_else(|| self.selected(value).pointee);
            ty = pointer_to(self.types, pointee, space);
        }
        // A plain `ptr` can always be stored to, and is spared the search.
        if self.dfg.ty(address) != Type::PTR
            && let Some(class) = self.read_only_class(address)
        {
            return self.refuse(format!("this stores to the read-only storage class {class}"));
        }
        let address = self.pointer(address, ty).into();
        let value = self.value_as(value, ty).into();
        match self.only_alignment(node.flags, align) {
            Some([mask, bytes]) => {
                self.out.code.push_array(Opcode::Store, [address, value, mask, bytes])
            }
            None => self.access(Opcode::Store, &[address, value], inst, align),
        }
        Selected::NONE
    }

    pub(super) fn copy_memory(
        &mut self,
        inst: Value,
        destination_align: Align,
        source_align: Align,
    ) -> Selected {
        let [destination, source, length] = self.dfg.args(inst);
        let ids = [
            self.pointer(destination, Type::I8),
            self.pointer(source, Type::I8),
            self.value(length),
        ];
        // SPIR-V forbids a constant size of zero.
        if self.constant_bits(length) == Some(0) {
            return Selected::NONE;
        }
        let mut words: AccessWords = ids.into_iter().map(u32::from).collect();
        if destination_align != source_align
            && self.program.target.final_version(Version::V1_0) >= Version::V1_4
        {
            self.push_memory_operands(&mut words, inst, destination_align);
            self.push_memory_operands(&mut words, inst, source_align);
        } else {
            self.push_memory_operands(&mut words, inst, destination_align.min(source_align));
        }
        self.out.emit(Opcode::CopyMemorySized, &words);
        Selected::NONE
    }
}
