//! The text reader, on the syntax of old and new versions and on bad input.

use spirv_llc_ir::debug_info::Field;
use spirv_llc_ir::{
    Align, AttachmentKind, Body, DataLayout, Definition, EntityRef, ErrorKind, Function,
    FunctionFlags, Module, Op, ParamFlags, TargetSpelling, Type, Value, module_text, verify_body,
    verify_module,
};
use spirv_llc_ir_reader::{Position, ReadError, ReadModule, ReadOptions, read};

/// The module and its bodies, verified.
fn parse(text: &str, debug_info: bool) -> Result<(Module, Vec<(Function, Body)>), ReadError> {
    let options = ReadOptions {
        debug_info,
        other_metadata: false,
        default_layout: &|_| DataLayout::default(),
    };
    let ReadModule { module, bodies: encoded } = read(text.as_bytes(), &options)?.remove(0);
    verify_module(&module).unwrap();
    let mut bodies = Vec::new();
    for (function, _) in module.functions.iter().filter(|(_, data)| data.is_defined) {
        let body = encoded.decode(&module, function)?;
        verify_body(&module, function, &body).unwrap();
        bodies.push((function, body));
    }
    Ok((module, bodies))
}

/// The IR as text, which reads back as itself.
fn print(text: &str) -> String {
    let print_once = |text: &str| {
        let (module, bodies) =
            parse(text, false).unwrap_or_else(|error| panic!("{error} in {text}"));
        let definitions: Vec<_> =
            bodies.iter().map(|(function, body)| Definition::new(*function, body)).collect();
        module_text(&module, &definitions, &|_| TargetSpelling::Literal(0))
    };
    let printed = print_once(text);
    assert_eq!(print_once(&printed), printed);
    printed
}

fn function(body: &str) -> String {
    format!(
        "@g = global i32 0\ndefine void @f(ptr %p, i32 %i, <4 x float> %v, <4 x i1> %m) {{\n{body}\nret void\n}}"
    )
}

#[test]
fn instructions_of_every_version_are_upgraded() {
    for (body, expected) in [
        ("%a = bitcast i8* %p to i32*\n load i32, i32* %a", "load i32, ptr %p, align 4"),
        ("alloca { i8 }, i64 1", "alloca { i8 }, align 8"),
        (
            "atomicrmw add i64* %p, i64 -1 syncscope(\"agent\") acquire",
            "i64 -1 syncscope(\"device\") acquire, align 8",
        ),
        (
            "call void @llvm.lifetime.start.p0i8(i64 4, i8* %p)",
            "@llvm.lifetime.start.p0(i64 -1, ptr %p)",
        ),
        ("call i32 @llvm.objectsize.i32(ptr %p, i1 true)", "(ptr %p, i1 true, i1 false, i1 false)"),
        (
            "call void @llvm.masked.store(<4 x float> %v, ptr %p, i32 4, <4 x i1> %m)",
            "%v, ptr align 4 %p, <4 x i1> %m)",
        ),
        (
            "call void @llvm.memset.p0.i32(ptr align 4 %p, i8 1, i32 %i, i1 true)",
            "@llvm.memset.p0.i32(ptr align 4 %p, i8 1, i32 %i, i1 true)",
        ),
        (
            "call fast float @llvm.experimental.vector.reduce.fmul(float undef, <4 x float> %v)",
            "fmul.v4f32(float 1.0, <4",
        ),
        (
            "call <4 x i1> @llvm.vector.splice.right(<4 x i1> %m, <4 x i1> %m, i32 1)",
            "%m, <4 x i32> <i32 3, i32 4, i32 5, i32 6>",
        ),
        (
            "call ptr (ptr, ...) @llvm.structured.gep(ptr elementtype([2 x i8]) %p, i32 %i)",
            "%p, i32 0, i32 %i",
        ),
        ("call elementtype(i16) ptr @llvm.structured.alloca.p0()", "alloca i16, align 2"),
        ("ptrtoaddr ptr %p to i64", "ptrtoint ptr %p to i64"),
        ("bitcast i32 %i to b32", "bitcast i32 %i to i32"),
        (
            "getelementptr nusw nuw i8, ptr %p, <2 x i32> splat (i32 1)",
            "getelementptr i8, ptr %p, <2 x i32> splat",
        ),
        ("store <2 x i8> <i8 7, i8 7>, ptr %p", "splat (i8 7)"),
        ("store [2 x i8] [i8 7, i8 poison], ptr %p", "[i8 7, i8 undef]"),
        ("store i70 -2, ptr %p", "u0x3FFFFFFFFFFFFFFFFE"),
        ("store i16 s0xF0, ptr %p", "i16 -16"),
        ("%7 = add i32 %i, 1\n add i32 %7, 2\n sub i32 %8, 3", "%2 = sub i32 %1, 3"),
        (
            "br label %\"a b\"\n c: br label %d\n \"a\\20b\": br label %c\n d:",
            "block0:\n  br label %block2",
        ),
        (
            "ret void\n dead: %a = bitcast i8* %a to i8*\n store i8 0, i8* %a",
            "store i8 0, ptr undef",
        ),
        (
            "call void asm sideeffect \"nop\", \"\"() nounwind\n fence seq_cst",
            "asm sideeffect \"nop\", \"\"()\n  fence seq_cst",
        ),
        ("call i32 @llvm.spv.thread.id(i32 0)", "declare i32 @llvm.spv.thread.id(i32)"),
    ] {
        let printed = print(&function(body));
        assert!(printed.contains(expected), "{expected} is not in\n{printed}");
    }
}

#[test]
fn removed_constant_expressions_are_read() {
    for (expression, expected) in [
        (
            "udiv exact (i32 ptrtoint (i32* @g to i32), i32 2)",
            "udiv (i32 ptrtoint (ptr @g to i32), i32 2)",
        ),
        (
            "zext (i1 icmp eq (ptr @g, ptr null) to i32)",
            "zext (i1 icmp eq (ptr @g, ptr null) to i32)",
        ),
        (
            "select (i1 fcmp olt (float fneg (float 1.0), float 0.0), i32 1, i32 2)",
            "fneg (float 1.0), float 0.0)",
        ),
        (
            "extractvalue ({ i32 } insertvalue ({ i32 } undef, i32 1, 0), 0)",
            "insertvalue ({ i32 } undef, i32 1, 0)",
        ),
        (
            "ptrtoint (ptr getelementptr (i8, ptr @g, inrange i32 1) to i32)",
            "getelementptr (i8, ptr @g, i32 1)",
        ),
    ] {
        let printed = print(&format!("@x = global i32 {expression}\n@g = global i32 0"));
        assert!(printed.contains(expected), "{expected} is not in\n{printed}");
    }
}

#[test]
fn layout_does_not_matter() {
    let tidy = "%t = type { i32 }\n@s = constant [2 x i8] c\"};\"\ndeclare void @g(%t) nounwind\n\
        define i32 @f(i32 %x) {\nentry:\n call void @g(%t zeroinitializer) nounwind\n br label %ret\n\
        ret:\n ret i32 %x\n}\n";
    for untidy in [
        tidy.replace('\n', " ").trim_end().to_owned(),
        tidy.replace('\n', " ; } \" {\r\n"),
        tidy.replace(' ', "\n\t/* } ; */"),
        format!("\u{FEFF}{tidy}"),
    ] {
        assert_eq!(print(&untidy), print(tidy), "{untidy}");
    }
}

#[test]
fn typed_pointers_leave_hints_and_target_types() {
    let text = "declare void @f(%node** %a, %opencl.event_t* %b, %node* byval align 8 nocapture future(1) %c) #0
        %node = type { [2 x %list]*, void (%node)* }
        %list = type { %node }
        %opencl.event_t = type opaque
        attributes #0 = { memory(argmem: read) denormal_fpenv(ieee) \"key\"=\"value\" }";
    let (module, _) = parse(text, false).unwrap();
    let function = &module.functions[Function::new(0)];
    let show = |ty: Type| module.types.display(ty).to_string();
    assert_eq!(show(function.signature), "void (ptr, target(\"spirv.Event\"), ptr)");
    let pointees: Vec<_> =
        function.attributes.params.iter().map(|param| param.pointee.map(show)).collect();
    assert_eq!(pointees, [Some("%node addrspace(0)*".into()), None, Some("%node".into())]);
    let last = function.attributes.param(2);
    assert_eq!(
        (last.flags, last.align),
        (ParamFlags::BY_VAL | ParamFlags::NO_CAPTURE, Align::new(8))
    );
    assert_eq!(function.attributes.flags, FunctionFlags::READ_ONLY);
    assert_eq!(function.attributes.string("key"), Some("value"));
}

#[test]
fn debug_info_is_read_only_on_request() {
    let text = "define void @f(i32 %x) !dbg !0 {
          #dbg_value(i32 %x, !1, !DIExpression(DW_OP_plus_uconst, 4), !2)
          call void @llvm.dbg.value(metadata !DIArgList(i32 %x), metadata !1, metadata !DIExpression()), !dbg !2
          ret void, !dbg !DILocation(line: 9, scope: !0)
        }
        !0 = distinct !DISubprogram(name: \"f\", isLocal: true, flags: DIFlagPublic | DIFlagPrototyped, new: (1, 2))
        !1 = !DILocalVariable(name: \"x\", scope: !0)
        !2 = !DILocation(line: 3, column: 5, scope: !0)";
    assert_eq!(parse(text, false).unwrap().1[0].1.insts().count(), 1);

    let (module, bodies) = parse(text, true).unwrap();
    let body = &bodies[0].1;
    let subprogram =
        module.metadata.debug(body.function_attachments.get(AttachmentKind::Dbg).unwrap()).unwrap();
    assert_eq!((subprogram.int(Field::Flags), subprogram.int(Field::SpFlags)), (0x103, 0xC));
    let describe = |inst: Value| {
        (
            matches!(body.dfg[inst].op, Op::Debug(_)),
            body.dfg.operands(inst).len(),
            body.locations[inst].unwrap().line,
        )
    };
    assert_eq!(
        body.insts().map(describe).collect::<Vec<_>>(),
        [(true, 1, 3), (true, 0, 3), (false, 0, 9)]
    );
}

#[test]
fn errors_name_the_cause_and_point_at_it() {
    let deep = |open: &str| open.repeat(100_000);
    for (text, token, message) in [
        (function("add i64 %i, 1"), "%i", "`%i` has type `i32`, but `i64` is expected"),
        (function("add i32 %4000000000, 1"), "%4000000000", "is not defined"),
        (function("%i = add i32 1, 1"), "%i", "is defined twice"),
        (function("br label %i\n next:"), "%i", "is a value, not a block"),
        (function("add i32 1, 1\n next:"), "next", "has no terminator"),
        (function("call void @llvm.trap()\n stor i32 1, ptr %p"), "stor", "is not an instruction"),
        (function("store i32 add (i32 %i, i32 1), ptr %p"), "%i", "expected a value of type `i32`"),
        (function("load i32, ptr addrspace(1) @g"), "@g", "has type `ptr`"),
        (function("load i32, ptr %p, align 3"), "3", "is not a power of two"),
        (function("load i32, ptr %p, !tbaa !7"), "!7", "is not defined"),
        (function("load <vscale x 2 x i8>, ptr %p"), "<", "scalable vector"),
        (function("indirectbr ptr %p, []"), "indirectbr", "has no meaning on a device"),
        (function("store [2 x i8] [i8 1], ptr %p"), "[", "must have 2 members"),
        ("define void @f() {\n ret void".into(), "{", "is never closed"),
        ("@g = global i32".into(), "2", "expected a value of type `i32` after this"),
        ("@g = global i8 0 1".into(), "1", "expected the end of the definition"),
        ("%a = type { %b }\n%b = type { [1 x %a] }".into(), "{", "contains itself"),
        (format!("%a = type {}i8{}", deep("{"), deep("}")), "{", "nested more than"),
        (format!("@g = global i8 {}0{}", deep("add (i8 "), deep(")")), "(", "nested more than"),
        (format!("!opencl.a = !{{{}{}}}", deep("!{"), deep("}")), "!", "nested more than"),
    ] {
        let error = parse(&text, false).err().unwrap_or_else(|| panic!("no error says: {message}"));
        assert!(error.to_string().contains(message), "`{error}` does not say: {message}");
        let Position::Text(range) = error.position().clone() else {
            panic!("`{error}` has no place")
        };
        assert!(text[range.clone()] == *token, "`{error}` is at {}", &text[range]);
    }
}

#[test]
fn only_malformed_text_is_invalid() {
    for (text, kind) in [
        ("@g = global i0 0".into(), ErrorKind::Invalid),
        ("@g = global <0 x i8> undef".into(), ErrorKind::Invalid),
        ("@g = global <9000 x i8> undef".into(), ErrorKind::Limit),
        ("@g = addrspace(70000) global i8 0".into(), ErrorKind::Limit),
        (format!("@g = global {}i8{} undef", "{".repeat(300), "}".repeat(300)), ErrorKind::Limit),
        ("@i = ifunc void (), ptr @i".into(), ErrorKind::Unsupported),
        (function("indirectbr ptr %p, [label %next]\n next:"), ErrorKind::Unsupported),
        (function("load <vscale x 2 x i8>, ptr %p"), ErrorKind::Unsupported),
    ] {
        assert_eq!(parse(&text, false).err().map(|error| error.kind()), Some(kind), "{text}");
    }
}
