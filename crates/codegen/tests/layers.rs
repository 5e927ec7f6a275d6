//! Imports point one way: each module of `codegen` names only those that come before it here.

use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

/// The layers from the bottom up, and the modules of each likewise.
#[rustfmt::skip]
const LAYERS: &[(&str, &[&str])] = &[
    ("support", &["body_source", "stage", "error", "growth", "number_map", "parallel", "member_names", "options", "type_cache"]),
    ("target", &[
        "literals", "spaces", "spirv_op", "structure", "printing", "pointers", "opcodes", "requirements", "rules",
        "spirv_type", "explicit_types",
        "float_controls", "memory_rules", "atomics", "reflection", "module_info", "shader_stages",
        "vulkan_builtins", "decorations",
    ]),
    ("lower", &[
        "helpers", "private_memory", "context", "short_floats",
        "builtins", "regularizer", "entries", "entry_points", "stage_instructions", "strict_floats",
        "resources", "spv_intrinsics",
        "legalizer", "addressing", "prepare", "kernel_builtins", "maths", "clean_up", "structurizer", "runtime", "program", "kernels",
    ]),
    ("emit", &[
        "pointee_types", "fragment", "lowered", "program", "linkage", "registry", "debug_info", "call_lowering",
        "selector", "interface", "merge",
    ]),
    ("pipeline", &["inspection", "early_selection", "runner", "opencl", "vulkan", "vulkan_kernels", "emission"]),
];

/// A path from the crate's root.
type ModulePath = Vec<String>;

/// Where a module stands among all the others. A layer's own `mod.rs` comes after its modules.
fn rank(path: &[String]) -> Option<(usize, usize)> {
    let layer =
        LAYERS.iter().position(|(name, _)| Some(*name) == path.first().map(String::as_str))?;
    let modules = LAYERS[layer].1;
    match path.get(1).filter(|name| name.starts_with(char::is_lowercase)) {
        Some(name) => Some((layer, modules.iter().position(|module| module == name)?)),
        None if path.len() == 1 => Some((layer, modules.len())),
        // An item of `mod.rs`, which its modules share.
        None => Some((layer, 0)),
    }
}

/// Collects the paths of one file that start with `crate` or `super`.
struct Imports {
    module: ModulePath,
    found: Vec<ModulePath>,
}

impl Imports {
    fn note(&mut self, segments: &[String]) {
        let supers = segments.iter().take_while(|segment| *segment == "super").count();
        if segments[0] == "crate" {
            self.found.push(segments[1..].to_vec());
        } else if supers > 0 {
            self.found
                .push([&self.module[..self.module.len() - supers], &segments[supers..]].concat());
        }
    }

    fn note_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.note_tree(&extended(&path.ident), &path.tree),
            UseTree::Group(group) => {
                group.items.iter().for_each(|item| self.note_tree(prefix, item))
            }
            UseTree::Name(name) => self.note(&extended(&name.ident)),
            UseTree::Rename(rename) => self.note(&extended(&rename.ident)),
            UseTree::Glob(_) => self.note(prefix),
        }
    }
}

impl Visit<'_> for Imports {
    fn visit_item_mod(&mut self, inner: &ItemMod) {
        self.module.push(inner.ident.to_string());
        visit::visit_item_mod(self, inner);
        self.module.pop();
    }

    fn visit_item_use(&mut self, import: &ItemUse) {
        self.note_tree(&[], &import.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(
            &path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>(),
        );
        visit::visit_path(self, path);
    }

    /// `pub(crate)` and `pub(super)` import nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// A line for each path in a module's source that points the wrong way, or to no listed module.
fn back_edges(module: &[String], source: &str) -> Vec<String> {
    let name = module.join("::");
    let Some(own_rank) = rank(module) else { return vec![format!("{name} is not listed")] };
    let mut imports = Imports { module: module.to_vec(), found: Vec::new() };
    imports.visit_file(&syn::parse_file(source).unwrap());
    imports.found.retain(|path| rank(path).is_none_or(|rank| rank > own_rank));
    imports.found.iter().map(|path| format!("{name} imports {}", path.join("::"))).collect()
}

fn back_edges_under(folder: &Path, parent: &[String]) -> Vec<String> {
    let in_entry = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry.unwrap().path();
        let module = [parent, &[path.file_stem().unwrap().to_str().unwrap().to_owned()]].concat();
        match module[parent.len()].as_str() {
            _ if path.is_dir() => back_edges_under(&path, &module),
            "lib" => Vec::new(),
            "mod" => back_edges(parent, &fs::read_to_string(path).unwrap()),
            _ => back_edges(&module, &fs::read_to_string(path).unwrap()),
        }
    };
    fs::read_dir(folder).unwrap().flat_map(in_entry).collect()
}

#[test]
fn imports_point_one_way() {
    let found = back_edges_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_back_edge_is_found_however_it_is_written() {
    let module = ["lower", "prepare", "bits"].map(String::from);
    for source in [
        "use crate::emit::registry::Registry;",
        "use crate::{support::error::Fault, emit::{selector}};",
        "use super::super::structurizer::run;",
        "fn f() { crate::pipeline::runner::run() }",
        "use crate::Options;",
    ] {
        assert_eq!(back_edges(&module, source).len(), 1, "{source}");
    }
    assert!(
        back_edges(&module, "use super::Expander; use crate::lower::context::Context;").is_empty()
    );
}
