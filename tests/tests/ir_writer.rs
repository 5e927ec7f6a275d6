//! The bitcode writer against the readers: what it writes of each fixture must read back as the
//! same IR. Conformance's `round_trip` has LLVM itself judge the output.

use spirv_llc_ir::{Body, DataLayout, Definition, Function, Module, verify_body, verify_module};
use spirv_llc_ir_reader::{ReadModule, ReadOptions};
use spirv_llc_ir_writer::{
    self as writer, FunctionDraft, LlvmVersion, ModuleDraft, WriteError, prepare_body,
    prepare_module,
};
use spirv_llc_tests::{Fixture, Language};

struct Prepared {
    module: Module,
    bodies: Vec<(Function, Body)>,
    version: LlvmVersion,
}

impl Prepared {
    fn new(input: &[u8], major: u32) -> Result<Self, Box<dyn std::error::Error>> {
        let version = LlvmVersion::new(major).unwrap();
        let options = ReadOptions {
            debug_info: true,
            other_metadata: true,
            default_layout: &|_| DataLayout::default(),
        };
        let ReadModule { mut module, bodies: source } =
            spirv_llc_ir_reader::read(input, &options)?.remove(0);
        verify_module(&module)?;
        let mut bodies = Vec::new();
        for (function, _) in module.functions.iter().filter(|(_, data)| data.is_defined) {
            let mut body = source.decode(&module, function)?;
            verify_body(&module, function, &body)?;
            prepare_body(&mut body, version)?;
            bodies.push((function, body));
        }
        prepare_module(&mut module, version)?;
        Ok(Self { module, bodies, version })
    }

    fn text(&self) -> Result<String, WriteError> {
        let definitions: Vec<_> =
            self.bodies.iter().map(|(function, body)| Definition::new(*function, body)).collect();
        writer::text(&self.module, &definitions, self.version)
    }

    fn bitcode(&self) -> Result<Vec<u8>, WriteError> {
        let draft = |(function, body): &(_, _)| FunctionDraft::new(&self.module, *function, body);
        let functions = self.bodies.iter().map(draft).collect::<Result<Vec<_>, _>>()?;
        let module = ModuleDraft::new(&self.module, &functions, self.version)?;
        Ok(module.finish(functions.into_iter().map(|draft| module.encode(draft)).collect()))
    }
}

#[test]
fn bitcode_and_text_of_each_fixture_read_back_alike() {
    let mut compared = 0;
    let mut different = Vec::new();
    for fixture in Fixture::all().unwrap().iter().filter(|it| it.language == Language::LlvmIr) {
        // Some fixtures are invalid on purpose, or hold what SPIR-V is never read as.
        let source = std::fs::read(&fixture.path).unwrap();
        let Ok(prepared) = Prepared::new(&source, 16) else { continue };
        let (Ok(text), Ok(bitcode)) = (prepared.text(), prepared.bitcode()) else { continue };
        let reread = |input: &[u8]| match Prepared::new(input, 16) {
            Ok(prepared) => prepared.bitcode().unwrap(),
            Err(error) => panic!("{}: {error}", fixture.name),
        };
        let as_text = |input: &[u8]| Prepared::new(&reread(input), 16).unwrap().text().unwrap();
        if as_text(&bitcode) != as_text(text.as_bytes()) {
            different.push(fixture.name.clone());
        }
        compared += 1;
    }
    assert!(different.is_empty(), "{different:?}");
    assert!(compared > 300, "only {compared} fixtures were written");
}

#[test]
fn target_types_are_pointers_only_for_llvm_15() {
    let source = br#"define spir_kernel void @k(target("spirv.Sampler") %s) { ret void }"#;
    for (major, expected) in [(15, "(ptr addrspace(2) %s)"), (16, "(target(\"spirv.Sampler\") %s)")]
    {
        let prepared = Prepared::new(source, major).unwrap();
        let reread = Prepared::new(&prepared.bitcode().unwrap(), 23).unwrap();
        assert!(prepared.text().unwrap().contains(expected), "text for {major}");
        assert!(reread.text().unwrap().contains(expected), "bitcode for {major}");
    }
}

#[test]
fn what_a_version_lacks_is_refused_by_name() {
    let refusal = |source: &str, major| {
        Prepared::new(source.as_bytes(), major).err().map(|error| error.to_string())
    };
    let product = "@a = global i8 0 @b = global i64 mul (i64 ptrtoint (ptr @a to i64), i64 3)";
    assert_eq!(refusal(product, 20), None);
    assert_eq!(refusal(product, 21).unwrap(), "@b: LLVM 21 has no constant expression for `mul`");

    let wrap = "define void @f(ptr %p) { atomicrmw uinc_wrap ptr %p, i32 1 monotonic ret void }";
    assert_eq!(refusal(wrap, 16), None);
    assert!(refusal(wrap, 15).unwrap().contains("`atomicrmw uinc_wrap` needs LLVM 16"));
}
