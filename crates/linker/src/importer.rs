//! Carries types, constants, metadata and bodies from one module into another, whose handles
//! differ.

use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;
use spirv_llc_ir::debug_info::{DebugNode, FieldValue};
use spirv_llc_ir::{
    AddressSpace, Attachments, Body, CastOp, Dfg, EntityRef, FunctionAttributes, GlobalValue, Md,
    MdNode, Module, Op, StructType, TargetType, Type, TypeData, Value,
};

/// What one module's handles mean in another. Any thread may use it.
#[derive(Default)]
pub struct Importer {
    pub(crate) globals: HashMap<GlobalValue, GlobalValue>,
    /// The address spaces that change, each with its replacement.
    spaces: Vec<(AddressSpace, AddressSpace)>,
    /// Whether a call goes on naming a function of the first module.
    leaves_callees: bool,
    /// The nodes that have been copied. A node is shared by every body that names it.
    metadata: Mutex<HashMap<Md, Md>>,
}

impl Importer {
    /// An importer for bodies that name no global, which also replaces address spaces.
    pub fn moving_spaces(spaces: Vec<(AddressSpace, AddressSpace)>) -> Self {
        Self { spaces, ..Self::default() }
    }

    /// An importer for bodies that name globals only as callees, which its user must replace.
    pub fn leaving_callees() -> Self {
        Self { leaves_callees: true, ..Self::default() }
    }

    /// Makes a body that was decoded in `from` a body of `into`.
    pub fn import_body(&self, from: &Module, into: &Module, body: &mut Body) {
        let mut transfer = self.transfer(from, into);
        transfer.graph(&mut body.dfg);
        body.function_attachments = transfer.attachments(&body.function_attachments);
        for attachments in body.attachments.values_mut() {
            *attachments = transfer.attachments(attachments);
        }
        for location in body.locations.values_mut().flatten() {
            location.scope = transfer.metadata(location.scope);
            location.inlined_at = location.inlined_at.map(|call| transfer.metadata(call));
        }
    }

    pub(crate) fn transfer<'a>(&'a self, from: &'a Module, into: &'a Module) -> Transfer<'a> {
        Transfer { importer: self, from, into, types: HashMap::new() }
    }
}

/// An [`Importer`] at work on one thread.
pub(crate) struct Transfer<'a> {
    importer: &'a Importer,
    from: &'a Module,
    into: &'a Module,
    types: HashMap<Type, Type>,
}

impl Transfer<'_> {
    /// The readers limit the nesting of types, so recursion over them is safe.
    pub(crate) fn ty(&mut self, ty: Type) -> Type {
        let Some(data) = self.from.types.data(ty) else {
            let moved = self
                .importer
                .spaces
                .iter()
                .find(|(old, _)| ty.scalar().address_space() == Some(*old));
            return moved.map_or(ty, |&(_, new)| ty.with_scalar(Type::pointer(new)));
        };
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let data = match data {
            &TypeData::Array(element, length) => TypeData::Array(self.ty(element), length),
            &TypeData::TypedPointer(pointee, space) => {
                TypeData::TypedPointer(self.ty(pointee), space)
            }
            TypeData::Struct(old) => {
                TypeData::Struct(StructType { fields: self.list(&old.fields), ..old.clone() })
            }
            TypeData::Target(old) => {
                TypeData::Target(TargetType { types: self.list(&old.types), ..old.clone() })
            }
            TypeData::Function(old) => TypeData::Function(old.map(|ty| self.ty(ty))),
            TypeData::Opaque(_) | TypeData::Foreign(_) => data.clone(),
        };
        let imported = self.into.types.intern(data);
        self.types.insert(ty, imported);
        imported
    }

    fn list(&mut self, types: &[Type]) -> Box<[Type]> {
        types.iter().map(|&ty| self.ty(ty)).collect()
    }

    pub(crate) fn attributes(&mut self, attributes: &mut FunctionAttributes) {
        for param in attributes.params.iter_mut().chain([&mut attributes.result]) {
            param.pointee = param.pointee.map(|pointee| self.ty(pointee));
        }
    }

    pub(crate) fn attachments(&mut self, old: &Attachments) -> Attachments {
        let mut new = Attachments::default();
        old.iter().for_each(|(kind, node)| new.push(kind, self.metadata(node)));
        new
    }

    /// Copies a node and all that it refers to. The lock keeps other threads from seeing one half
    /// made.
    pub(crate) fn metadata(&mut self, root: Md) -> Md {
        let mut copies = self.importer.metadata.lock().unwrap_or_else(PoisonError::into_inner);
        let into = &self.into.metadata;
        let mut unfilled = Vec::new();
        let mut copy_of = |node: Md, unfilled: &mut Vec<(Md, Md)>| {
            *copies.entry(node).or_insert_with(|| unfilled.push_mut((node, into.reserve())).1)
        };
        let root = copy_of(root, &mut unfilled);
        while let Some((old, new)) = unfilled.pop() {
            let mut refer = |node| copy_of(node, &mut unfilled);
            let content = match self.from.metadata.node(old) {
                &MdNode::Int(ty, number) => MdNode::Int(self.ty(ty), number),
                &MdNode::Constant(ty) => MdNode::Constant(self.ty(ty)),
                MdNode::Global(global) => self
                    .importer
                    .globals
                    .get(global)
                    .copied()
                    .map_or(MdNode::Skipped, MdNode::Global),
                MdNode::Tuple(elements) => {
                    MdNode::Tuple(elements.iter().map(|element| element.map(&mut refer)).collect())
                }
                MdNode::Debug(node) => {
                    let fields = node.fields.iter().map(|&(field, value)| match value {
                        FieldValue::Node(node) => (field, FieldValue::Node(refer(node))),
                        FieldValue::Int(_) => (field, value),
                    });
                    MdNode::Debug(DebugNode { kind: node.kind, fields: fields.collect() })
                }
                leaf @ (MdNode::String(_) | MdNode::Float(..) | MdNode::Skipped) => leaf.clone(),
            };
            into.define(new, content);
        }
        root
    }

    pub(crate) fn graph(&mut self, dfg: &mut Dfg) {
        for value in (0..dfg.len()).map(Value::new) {
            let node = &mut dfg[value];
            node.ty = self.ty(node.ty);
            match &mut node.op {
                Op::Alloca(ty, _) | Op::Gep(ty) | Op::CallIndirect(ty) => *ty = self.ty(*ty),
                Op::Metadata(node) => *node = self.metadata(*node),
                Op::Debug(record) => {
                    record.variable = self.metadata(record.variable);
                    record.expression = self.metadata(record.expression);
                }
                &mut Op::Global(global) => self.address(dfg, value, global),
                &mut Op::Call(callee) if !self.importer.leaves_callees => {
                    let signature = self.ty(self.from.functions[callee].signature);
                    self.call(dfg, value, GlobalValue::Function(callee), signature);
                }
                _ => {}
            }
        }
    }

    /// A declaration may have put the global in another address space than its definition does.
    fn address(&self, dfg: &mut Dfg, value: Value, global: GlobalValue) {
        let global = self.importer.globals[&global];
        let ty = self.into.address_type(global);
        if dfg.ty(value) == ty {
            dfg[value].op = Op::Global(global);
        } else {
            let address = dfg.leaf(Op::Global(global), ty);
            dfg[value].op = Op::Cast(CastOp::AddrSpaceCast);
            dfg.set_operands(value, &[address]);
        }
    }

    /// As in LLVM, a call keeps its own signature even if the definition has another.
    fn call(&self, dfg: &mut Dfg, call: Value, callee: GlobalValue, signature: Type) {
        match self.importer.globals[&callee] {
            GlobalValue::Function(callee) if self.into.functions[callee].signature == signature => {
                dfg[call].op = Op::Call(callee);
            }
            callee => {
                let address = dfg.leaf(Op::Global(callee), self.into.address_type(callee));
                let operands = [&[address], dfg.operands(call)].concat();
                dfg[call].op = Op::CallIndirect(signature);
                dfg.set_operands(call, &operands);
            }
        }
    }
}
