//! The bitcode reader, against the text reader and against damage. `fixtures/bitcode/make.sh` made
//! the files.

use std::path::Path;

use spirv_llc::cli::testing::{stage_outputs, verifying};
use spirv_llc::{DebugInfo, ErrorKind, Format, Input, Options, compile, compile_inputs};

const MODULES: [&str; 5] = ["llvm7", "llvm15", "llvm23", "records", "calls"];

fn read(name: &str, extension: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/bitcode");
    std::fs::read(folder.join(name).with_extension(extension)).unwrap()
}

fn options(debug_info: Option<DebugInfo>) -> Options {
    let mut options = Options::default();
    options.debug_info = debug_info;
    verifying(options)
}

fn words(input: &[u8], options: &Options) -> Vec<u32> {
    compile(input, options).unwrap_or_else(|error| panic!("{error}")).to_words()
}

#[test]
fn text_and_bitcode_give_the_same_module() {
    for name in MODULES {
        for options in [None, Some(DebugInfo::OpenCl100), Some(DebugInfo::Shader100)].map(options) {
            let [text, bitcode] =
                ["ll", "bc"].map(|extension| words(&read(name, extension), &options));
            assert!(text == bitcode, "{name} with {:?}", options.debug_info);
        }
    }
}

#[test]
fn bitcode_prints_as_text_that_gives_the_same_module() {
    for name in MODULES {
        let bitcode = read(name, "bc");
        let options = options(Some(DebugInfo::Shader100));
        let printed = stage_outputs(&bitcode, &options).remove(0).ir;
        assert!(words(printed.as_bytes(), &options) == words(&bitcode, &options), "{name}");
    }
}

#[test]
fn valid_input_that_is_refused_is_not_called_invalid() {
    for (name, kind) in
        [("unsupported", ErrorKind::Unsupported), ("too_wide", ErrorKind::LimitExceeded)]
    {
        for extension in ["ll", "bc"] {
            assert_eq!(
                compile(&read(name, extension), &options(None)).unwrap_err().kind(),
                kind,
                "{name}.{extension}"
            );
        }
    }
}

#[test]
fn inline_assembly_among_a_modules_constants_stays_assembly() {
    let bitcode = read("assembly", "bc");
    let compile_entry = |name: &str| {
        let mut options = options(None);
        options.target = Some("spirv64".parse().unwrap());
        options.entries = vec![name.to_owned()];
        compile(&bitcode, &options)
    };

    let text = compile_entry("keep").unwrap().to_bytes(Format::ReadableText);
    assert!(String::from_utf8(text).unwrap().contains("OpStore"));
    let error = compile_entry("pause").unwrap_err().to_string();
    assert!(error.contains("\"pause\": core SPIR-V has no inline assembly"), "{error}");
}

fn wrap(bitcode: &[u8]) -> Vec<u8> {
    let header = [0x0B17_C0DE, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes);
    [header.as_flattened(), bitcode, &[0xFF; 12]].concat()
}

#[test]
fn a_wrapper_and_padding_change_nothing() {
    let bitcode = read("llvm15", "bc");
    let options = options(None);
    assert!(words(&wrap(&bitcode), &options) == words(&bitcode, &options));
    assert!(words(&[&bitcode[..], &[0; 8]].concat(), &options) == words(&bitcode, &options));
}

#[test]
fn modules_in_one_file_are_linked() {
    let first = read("llvm15", "bc");
    let second = read("calls", "bc");
    let options = options(None);
    let inputs = [Input::new("first", &first), Input::new("second", &second)];
    let linked = compile_inputs(&inputs, &options).unwrap().to_words();
    assert!(linked != words(&first, &options));
    for (how, joined) in [
        ("cat", [&first[..], &second].concat()),
        ("llvm-cat", [&first[..], &second[4..]].concat()),
        ("padded", [&first[..], &[0; 3], &second].concat()),
        ("first wrapped", [wrap(&first), second.clone()].concat()),
        ("second wrapped", [first.clone(), wrap(&second)].concat()),
    ] {
        assert!(words(&joined, &options) == linked, "{how}");
    }
    let error = compile(&[first, read("calls", "ll")].concat(), &options).unwrap_err();
    assert!(error.to_string().contains("text after its bitcode"), "{error}");
}

#[test]
fn versions_of_llvm_link_with_each_other() {
    let options = options(None);
    let calls = read("calls", "bc");
    for name in ["llvm7", "llvm15", "llvm23"] {
        let [of_text, of_bitcode] = ["ll", "bc"].map(|extension| {
            let kernel = read(name, extension);
            let inputs = [Input::new(name, &kernel), Input::new("calls", &calls)];
            compile_inputs(&inputs, &options).unwrap_or_else(|error| panic!("{error}")).to_words()
        });
        assert!(of_text == of_bitcode, "{name}");
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused_or_whole() {
    let bitcode = read("llvm23", "bc");
    let options = options(None);
    let whole = words(&bitcode, &options);
    for length in (4..bitcode.len()).step_by(7) {
        match compile(&bitcode[..length], &options) {
            // Only the symbol table for linkers may be lost.
            Ok(module) => assert!(module.to_words() == whole, "{length} bytes"),
            Err(error) => assert!(error.to_string().contains("damaged"), "{length} bytes: {error}"),
        }
    }
}

#[test]
fn flipped_bits_never_panic() {
    const STRIDE: usize = 211;
    let options = options(Some(DebugInfo::Shader100));
    for name in MODULES {
        let mut bitcode = read(name, "bc");
        let mut refused = 0;
        for bit in (32..bitcode.len() * 8).step_by(STRIDE) {
            bitcode[bit / 8] ^= 1 << (bit % 8);
            refused += usize::from(compile(&bitcode, &options).is_err());
            bitcode[bit / 8] ^= 1 << (bit % 8);
        }
        assert!(refused > 0, "{name}");
    }
}
