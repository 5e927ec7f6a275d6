//! Debug-info nodes, as a kind and a list of fields. Both readers fill them from tables.

use crate::Md;

keywords! {
    /// The kinds of node that SPIR-V's debug info can express. The readers skip the rest.
    pub enum NodeKind {
        CompileUnit = "DICompileUnit", File = "DIFile", Subprogram = "DISubprogram", Namespace = "DINamespace",
        LexicalBlock = "DILexicalBlock", LexicalBlockFile = "DILexicalBlockFile", Location = "DILocation",
        BasicType = "DIBasicType", DerivedType = "DIDerivedType", CompositeType = "DICompositeType",
        SubroutineType = "DISubroutineType", Subrange = "DISubrange", Enumerator = "DIEnumerator",
        LocalVariable = "DILocalVariable", GlobalVariable = "DIGlobalVariable",
        GlobalVariableExpression = "DIGlobalVariableExpression", Expression = "DIExpression",
    }
}

keywords! {
    /// The fields that SPIR-V's debug info can express. The readers skip the rest.
    pub enum Field {
        Tag = "tag", Name = "name", LinkageName = "linkageName", Scope = "scope", File = "file", Line = "line",
        Column = "column", ScopeLine = "scopeLine", InlinedAt = "inlinedAt", Type = "type", BaseType = "baseType",
        Size = "size", Offset = "offset", Encoding = "encoding", Flags = "flags", SpFlags = "spFlags",
        Elements = "elements", Types = "types", Count = "count", Value = "value", Arg = "arg",
        Filename = "filename", Directory = "directory", Language = "language",
        Producer = "producer", IsOptimized = "isOptimized", IsLocal = "isLocal", IsDefinition = "isDefinition",
        Unit = "unit", Identifier = "identifier",
        Globals = "globals", Enums = "enums", RetainedTypes = "retainedTypes", RetainedNodes = "retainedNodes",
        Var = "var", Expr = "expr", DwarfAddressSpace = "dwarfAddressSpace",
        /// Ours: one entry for each number of a `DIExpression`, in order.
        Operation = "operation",
    }
}

/// In [`Field::SpFlags`]: the function is not seen outside its unit.
pub const SP_LOCAL_TO_UNIT: u64 = 1 << 2;
/// In [`Field::SpFlags`]: the node describes a definition.
pub const SP_DEFINITION: u64 = 1 << 3;
/// In [`Field::SpFlags`]: the function was optimised.
pub const SP_OPTIMIZED: u64 = 1 << 4;

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldValue {
    /// A number, a truth value, a set of flags or a DWARF constant. Negative numbers are in two's
    /// complement.
    Int(u64),
    /// Another node, or a string.
    Node(Md),
}

/// `!DIKind(field: value, …)`. A field that is null or zero may be left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugNode {
    /// What the node describes.
    pub kind: NodeKind,
    /// The fields, in any order.
    pub fields: Box<[(Field, FieldValue)]>,
}

impl DebugNode {
    /// What a field holds.
    pub fn get(&self, field: Field) -> Option<FieldValue> {
        self.fields.iter().find(|entry| entry.0 == field).map(|entry| entry.1)
    }

    /// Whether LLVM must keep it apart from a node that looks the same.
    pub fn is_distinct(&self) -> bool {
        match self.kind {
            NodeKind::Subprogram => self.int(Field::SpFlags) & SP_DEFINITION != 0,
            NodeKind::CompileUnit | NodeKind::LexicalBlock | NodeKind::GlobalVariable => true,
            // Two calls on one line are still two calls.
            NodeKind::Location => true,
            _ => false,
        }
    }

    /// The number in a field, or 0.
    pub fn int(&self, field: Field) -> u64 {
        if let Some(FieldValue::Int(number)) = self.get(field) { number } else { 0 }
    }

    /// The node in a field.
    pub fn node(&self, field: Field) -> Option<Md> {
        if let Some(FieldValue::Node(md)) = self.get(field) { Some(md) } else { None }
    }
}
