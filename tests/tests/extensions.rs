//! `docs/reference/extensions.md`, against what the fixtures compile to.

use std::collections::BTreeSet;

use spirv_llc::Format;
use spirv_llc_tests::{Fixture, Language};

const PAGE: &str = include_str!("../../docs/reference/extensions.md");
/// `oversized.rs` covers it.
const TOO_LONG_FOR_A_FIXTURE: &str = "SPV_INTEL_long_composites";

/// The extensions that a fixture's module declares; none if it is refused.
fn declared_by(fixture: &Fixture) -> Vec<String> {
    let options = spirv_llc::cli::parse_options(&fixture.directives().unwrap().flags).unwrap();
    let Ok(module) = spirv_llc::compile(&std::fs::read(&fixture.path).unwrap(), &options) else {
        return Vec::new();
    };
    let text = module.to_bytes(Format::Text);
    let name = |line: &str| Some(line.strip_prefix("OpExtension ")?.trim_matches('"').to_owned());
    String::from_utf8_lossy(&text).lines().filter_map(name).collect()
}

#[test]
fn the_tables_list_the_extensions_that_fixtures_use() {
    let fixtures =
        Fixture::all().unwrap().into_iter().filter(|fixture| fixture.language == Language::LlvmIr);
    let mut declared: BTreeSet<String> =
        fixtures.flat_map(|fixture| declared_by(&fixture)).collect();
    declared.insert(TOO_LONG_FOR_A_FIXTURE.to_owned());
    for row in PAGE.lines().filter_map(|line| line.strip_prefix("| `")?.split("` |").next()) {
        let used = row.split("`, `").filter(|&name| declared.remove(name)).count();
        assert!(used > 0, "no fixture uses {row}");
    }
    assert!(declared.is_empty(), "these need rows: {declared:?}");
}
