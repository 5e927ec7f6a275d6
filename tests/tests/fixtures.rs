//! One test for each `.ll` file under `fixtures/`, compiled in process.

use libtest_mimic::{Arguments, Failed, Trial};
use rspirv::binary::{DecodeError, ParseState};
use spirv_llc::Format;
use spirv_llc_mc_desc::{Instructions, Opcode};
use spirv_llc_tests::{Fixture, Language};

fn main() -> std::process::ExitCode {
    let fixtures = Fixture::all().expect("the fixtures folder can be listed");
    let trials = fixtures.into_iter().filter(|fixture| fixture.language == Language::LlvmIr);
    let trials = trials.map(|fixture| Trial::test(fixture.name.clone(), move || check(&fixture)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn check(fixture: &Fixture) -> Result<(), Failed> {
    let directives = fixture.directives()?;
    let options = spirv_llc::cli::parse_options(&directives.flags)?;
    let (text, checks) = match spirv_llc::compile(&std::fs::read(&fixture.path)?, &options) {
        Ok(_) if !directives.errors.is_empty() => return Err("it compiles, but has ERROR".into()),
        Ok(module) => {
            parse_independently(&module.to_words())?;
            (
                String::from_utf8_lossy(&module.to_bytes(Format::ReadableText)).into_owned(),
                &directives.checks,
            )
        }
        Err(error) if directives.errors.is_empty() => return Err(error.into()),
        Err(error) => (error.to_string(), &directives.errors),
    };
    checks.run(&text).map_err(|error| format!("{error} in:\n{text}"))?;
    if directives.snapshot {
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(fixture.path.parent().expect("a fixture is in a folder"));
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        let name =
            fixture.path.file_stem().expect("a fixture has a name").to_string_lossy().into_owned();
        settings.bind(|| insta::assert_snapshot!(name, text));
    }
    Ok(())
}

/// Fails unless rspirv parses the module, or stops only at something that is newer or wider than it
/// knows.
fn parse_independently(words: &[u32]) -> Result<(), Failed> {
    use rspirv::binary::ParseAction;

    /// rspirv's own loader refuses extensions' instructions at module scope.
    struct Discard;
    impl rspirv::binary::Consumer for Discard {
        fn initialize(&mut self) -> ParseAction {
            ParseAction::Continue
        }
        fn finalize(&mut self) -> ParseAction {
            ParseAction::Continue
        }
        fn consume_header(&mut self, _: rspirv::dr::ModuleHeader) -> ParseAction {
            ParseAction::Continue
        }
        fn consume_instruction(&mut self, _: rspirv::dr::Instruction) -> ParseAction {
            ParseAction::Continue
        }
    }
    // rspirv takes each operand of an `OpSpecConstantOp` exactly once, so it misreads access
    // chains.
    let (header, instructions) = words.split_at(5);
    let mut known = header.to_vec();
    for instruction in Instructions(instructions)
        .filter(|instruction| instruction.opcode != Opcode::SpecConstantOp)
    {
        known.push(instruction.opcode.header(instruction.words.len() as u16 + 1));
        known.extend(instruction.words);
    }
    match rspirv::binary::parse_words(known, &mut Discard) {
        // Anything newer than rspirv's grammar comes with a capability, which is the first thing in
        // a module.
        Ok(())
        | Err(
            ParseState::TypeUnsupported(..)
            | ParseState::OperandError(DecodeError::CapabilityUnknown(..)),
        ) => Ok(()),
        Err(error) => Err(format!("rspirv cannot parse the module: {error}").into()),
    }
}
