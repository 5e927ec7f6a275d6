//! One test for each `.ll` file under `fixtures/`, compiled in process.

use libtest_mimic::{Arguments, Failed, Trial};
use rspirv::binary::{DecodeError, ParseState};
use spirv_llc::cli::testing::{StageOutput, stage_names, stage_outputs, verifying};
use spirv_llc::{Format, Module, Options};
use spirv_llc_mc_desc::{Instructions, Opcode};
use spirv_llc_tests::{Fixture, Language};

fn main() -> std::process::ExitCode {
    let mut fixtures = Fixture::all().expect("the fixtures folder can be listed");
    fixtures.retain(|fixture| fixture.language == Language::LlvmIr);
    let trial = |fixture: Fixture| Trial::test(fixture.name.clone(), move || check(&fixture));
    let mut trials: Vec<Trial> = fixtures.iter().cloned().map(trial).collect();
    trials.push(Trial::test("every_stage_has_a_snapshot", move || check_coverage(&fixtures)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(fixture: &Fixture) -> Result<(), Failed> {
    let directives = fixture.directives()?;
    let options = spirv_llc::cli::parse_options(&directives.flags)?;
    let input = std::fs::read(&fixture.path)?;
    let (text, checks) = match spirv_llc::compile(&input, &verifying(options.clone())) {
        Ok(_) if !directives.errors.is_empty() => return Err("it compiles, but has ERROR".into()),
        Ok(module) => {
            parse_independently(&module.to_words())?;
            let outputs = stage_outputs(&input, &options);
            check_round_trip(&outputs[0].ir, &options, &module)?;
            if let Some(stage) = &directives.stage {
                assert_snapshot(fixture, &stage_snapshot(&outputs, stage)?);
            }
            let assembly = module.to_bytes(Format::ReadableText);
            (String::from_utf8_lossy(&assembly).into_owned(), &directives.checks)
        }
        Err(error) if directives.errors.is_empty() || directives.stage.is_some() => {
            return Err(error.into());
        }
        Err(error) => (error.to_string(), &directives.errors),
    };
    checks.run(&text).map_err(|error| format!("{error} in:\n{text}"))?;
    if directives.snapshot {
        assert_snapshot(fixture, &text);
    }
    Ok(())
}

/// Fails unless the IR that was `printed` after the reader compiles to the same `module`.
fn check_round_trip(printed: &str, options: &Options, module: &Module) -> Result<(), Failed> {
    match spirv_llc::compile(printed.as_bytes(), options) {
        Ok(again) if again.to_words() == module.to_words() => Ok(()),
        Ok(_) => Err(format!("its printed IR gives another module:\n{printed}").into()),
        Err(error) => Err(format!("its printed IR is refused: {error}\n{printed}").into()),
    }
}

/// The IR that a stage is given, and what it makes of that. The reader is given the fixture.
fn stage_snapshot(outputs: &[StageOutput], stage: &str) -> Result<String, Failed> {
    let position = outputs.iter().position(|output| output.stage == stage);
    let position = position.ok_or_else(|| format!("no stage `{stage}` runs on it"))?;
    let after = &outputs[position].ir;
    match outputs[..position].last().map(|output| &output.ir) {
        None => Ok(format!("; after {stage}\n{after}")),
        Some(before) if before == after => Err(format!("`{stage}` changes nothing in it").into()),
        Some(before) => Ok(format!("; before {stage}\n{before}; after {stage}\n{after}")),
    }
}

fn check_coverage(fixtures: &[Fixture]) -> Result<(), Failed> {
    let mut uncovered: Vec<&str> = stage_names().collect();
    for fixture in fixtures {
        let covered = fixture.directives()?.stage;
        uncovered.retain(|&stage| Some(stage) != covered.as_deref());
    }
    if uncovered.is_empty() {
        Ok(())
    } else {
        Err(format!("no fixture has `; STAGE: name` for {}", uncovered.join(", ")).into())
    }
}

/// Compares `text` with `<name>.snap` beside the fixture.
fn assert_snapshot(fixture: &Fixture, text: &str) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(fixture.path.parent().expect("a fixture is in a folder"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let name = fixture.path.file_stem().expect("a fixture has a name");
    settings.bind(|| insta::assert_snapshot!(name.to_string_lossy().into_owned(), text));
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
