//! Builds the linked module, once each name's meaning is known.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    AliasData, Dfg, GlobalValue, Linkage, Module, Op, PrimaryMap, STRUCTOR_ARRAYS, Type, Value,
    Variable, Visibility,
};

use crate::resolution::{Resolution, Symbol, is_shared};
use crate::{Importer, LinkError, Links, Origin, Part, module_flags};

struct Assembler<'a> {
    parts: &'a [Part<'a>],
    resolution: &'a Resolution<'a>,
    module: Module,
    links: Links,
    /// The symbols that have a global of their own in the linked module, with that global.
    declared: Vec<(Symbol, GlobalValue)>,
    /// The names that a local global may not have.
    taken_names: HashSet<Box<str>>,
}

pub(crate) fn assemble(
    parts: &[Part<'_>],
    resolution: &Resolution<'_>,
) -> Result<(Module, Links), LinkError> {
    let mut assembler = Assembler {
        parts,
        resolution,
        module: start_module(parts, &resolution.linked)?,
        links: Links {
            origins: PrimaryMap::new(),
            importers: parts.iter().map(|_| Importer::default()).collect(),
        },
        declared: Vec::new(),
        taken_names: HashSet::new(),
    };
    assembler.declare_globals();
    assembler.define_globals()?;
    assembler.join_named_metadata()?;
    Ok((assembler.module, assembler.links))
}

/// An empty module with the parts' layout, and the first triple among them.
fn start_module(parts: &[Part<'_>], linked: &[usize]) -> Result<Module, LinkError> {
    let mut linked = linked.iter().map(|&part| parts[part]);
    let first = linked.next().unwrap_or(parts[0]);
    let mut module = Module::default();
    module.triple.clone_from(&first.module.triple);
    module.source_filename.clone_from(&first.module.source_filename);
    module.types.data_layout = first.module.types.data_layout.clone();
    for part in linked {
        if !module.types.data_layout.agrees_with(&part.module.types.data_layout) {
            return Err(LinkError::Layouts { first: first.name.into(), second: part.name.into() });
        }
        if module.triple.is_empty() {
            module.triple.clone_from(&part.module.triple);
        }
    }
    Ok(module)
}

fn visibility(module: &Module, global: GlobalValue) -> Visibility {
    match global {
        GlobalValue::Function(function) => module.functions[function].visibility,
        GlobalValue::Variable(variable) => module.variables[variable].visibility,
        GlobalValue::Alias(_) => Visibility::Default,
    }
}

impl<'a> Assembler<'a> {
    fn symbols(&self) -> impl Iterator<Item = (&'a Module, Symbol)> + use<'a> {
        let parts = self.parts;
        self.resolution.linked.iter().flat_map(move |&part| {
            let module = parts[part].module;
            module.globals().map(move |global| (module, Symbol { part, global }))
        })
    }

    /// Gives every global of every linked part its meaning.
    fn declare_globals(&mut self) {
        let not_local =
            self.symbols().filter(|(module, symbol)| !module.linkage(symbol.global).is_local());
        self.taken_names =
            not_local.map(|(module, symbol)| module.name(symbol.global).into()).collect();

        // Declarations of one name are one global only if they agree, since an intrinsic's
        // signature may differ between versions of LLVM.
        let mut undefined = HashMap::<(&str, Type), GlobalValue>::new();
        let mut references = Vec::new();
        for (module, symbol) in self.symbols() {
            let name = module.name(symbol.global);
            let is_own = !is_shared(module, symbol.global)
                && module.linkage(symbol.global) != Linkage::Appending;
            let global = match self.resolution.definitions.get(name) {
                _ if is_own => self.declare(module, symbol),
                Some(&definition) if definition == symbol => self.declare(module, symbol),
                Some(&definition) => {
                    references.push((symbol, definition));
                    continue;
                }
                None => {
                    let kind = match symbol.global {
                        GlobalValue::Function(function) => {
                            self.ty(symbol.part, module.functions[function].signature)
                        }
                        _ => Type::VOID,
                    };
                    *undefined.entry((name, kind)).or_insert_with(|| self.declare(module, symbol))
                }
            };
            self.mean(symbol, global);
        }
        for (symbol, definition) in references {
            self.mean(symbol, self.links.importers[definition.part].globals[&definition.global]);
        }
    }

    fn ty(&self, part: usize, ty: Type) -> Type {
        self.links.importers[part].transfer(self.parts[part].module, &self.module).ty(ty)
    }

    /// Makes a part's global stand for one of the linked module, which takes the stricter
    /// visibility and reference.
    fn mean(&mut self, symbol: Symbol, global: GlobalValue) {
        self.links.importers[symbol.part].globals.insert(symbol.global, global);
        let (linkage, seen) = match global {
            GlobalValue::Function(function) => {
                let data = &mut self.module.functions[function];
                (&mut data.linkage, &mut data.visibility)
            }
            GlobalValue::Variable(variable) => {
                let data = &mut self.module.variables[variable];
                (&mut data.linkage, &mut data.visibility)
            }
            GlobalValue::Alias(_) => return,
        };
        let module = self.parts[symbol.part].module;
        if *linkage == Linkage::ExternWeak && module.linkage(symbol.global) == Linkage::External {
            *linkage = Linkage::External;
        }
        match visibility(module, symbol.global) {
            Visibility::Default => {}
            _ if *seen == Visibility::Hidden => {}
            stricter => *seen = stricter,
        }
    }

    /// Adds a global without what may name other globals: its initialiser and its metadata.
    fn declare(&mut self, module: &Module, symbol: Symbol) -> GlobalValue {
        let mut name: Box<str> = module.name(symbol.global).into();
        if module.linkage(symbol.global).is_local() && !name.is_empty() {
            // Runtimes built on the Khronos translator merge functions of one name.
            while !self.taken_names.insert(name.clone()) {
                name = format!("{name}.{}", symbol.part).into();
            }
        }
        let mut transfer = self.links.importers[symbol.part].transfer(module, &self.module);
        let global = match symbol.global {
            GlobalValue::Function(function) => {
                let mut data = module.functions[function].clone();
                data.name = name;
                data.signature = transfer.ty(data.signature);
                data.comdat = None;
                transfer.attributes(&mut data.attributes);
                self.links.origins.push(Origin { part: symbol.part, function });
                GlobalValue::Function(self.module.functions.push(data))
            }
            GlobalValue::Variable(variable) => {
                let mut data = module.variables[variable].clone();
                data.name = name;
                data.ty = transfer.ty(data.ty);
                data.comdat = None;
                data.initializer = None;
                GlobalValue::Variable(self.module.variables.push(data))
            }
            GlobalValue::Alias(alias) => {
                // Until it is defined, only its type is asked for.
                let aliasee = self.module.constants.undef(module.address_type(symbol.global));
                let linkage = module.aliases[alias].linkage;
                GlobalValue::Alias(self.module.aliases.push(AliasData { name, linkage, aliasee }))
            }
        };
        self.declared.push((symbol, global));
        global
    }

    /// Brings over each part's initialisers, aliasees and attachments.
    fn define_globals(&mut self) -> Result<(), LinkError> {
        let mut appended = HashMap::<Variable, Appended>::new();
        let mut declared = std::mem::take(&mut self.declared).into_iter().peekable();
        for &part in &self.resolution.linked {
            let module = self.parts[part].module;
            let mut constants = module.constants.clone();
            self.links.importers[part].transfer(module, &self.module).graph(&mut constants);
            let mut copied = HashMap::new();
            let mut import =
                |into: &mut Dfg, value: Value| into.import(&constants, value, &mut copied);

            while let Some((symbol, global)) = declared.next_if(|(symbol, _)| symbol.part == part) {
                let mut transfer = self.links.importers[part].transfer(module, &self.module);
                match (symbol.global, global) {
                    (GlobalValue::Function(old), GlobalValue::Function(new)) => {
                        self.module.functions[new].attachments =
                            transfer.attachments(&module.functions[old].attachments);
                    }
                    (GlobalValue::Variable(old), GlobalValue::Variable(new)) => {
                        self.module.variables[new].attachments =
                            transfer.attachments(&module.variables[old].attachments);
                        self.module.variables[new].initializer = module.variables[old]
                            .initializer
                            .map(|value| import(&mut self.module.constants, value));
                    }
                    (GlobalValue::Alias(old), GlobalValue::Alias(new)) => {
                        self.module.aliases[new].aliasee =
                            import(&mut self.module.constants, module.aliases[old].aliasee);
                    }
                    _ => unreachable!("a global is declared as what it is"),
                }
            }

            for (variable, data) in
                module.variables.iter().filter(|(_, data)| data.linkage == Linkage::Appending)
            {
                let joined = self.links.importers[part].globals[&GlobalValue::Variable(variable)];
                let (GlobalValue::Variable(joined), Some(old)) = (joined, data.initializer) else {
                    continue;
                };
                let array = import(&mut self.module.constants, old);
                let list = appended
                    .entry(joined)
                    .or_insert(Appended { first_part: part, entries: Vec::new() });
                self.append(list, joined, part, old, array)?;
            }
        }
        for variable in self.module.variables.keys() {
            let Some(Appended { entries, .. }) = appended.get(&variable) else { continue };
            let Module { variables, types, constants, .. } = &mut self.module;
            let data = &mut variables[variable];
            data.ty =
                types.array(types.member(data.ty, 0).unwrap_or(Type::I8), entries.len() as u64);
            data.initializer = Some(constants.aggregate(data.ty, entries));
        }
        Ok(())
    }

    /// Adds the entries of one part's array, which is `old` in that part and `array` in the linked
    /// module.
    fn append(
        &mut self,
        list: &mut Appended,
        joined: Variable,
        part: usize,
        old: Value,
        array: Value,
    ) -> Result<(), LinkError> {
        const MAX_ENTRIES: u64 = 1 << 24;
        let Module { variables, types, constants, .. } = &mut self.module;
        let data = &variables[joined];
        let element = types.as_array(data.ty).map(|(element, _)| element);
        let length = match types.as_array(constants.ty(array)) {
            Some((own, length)) if Some(own) == element && length <= MAX_ENTRIES => length,
            _ => {
                return Err(LinkError::Disagreement {
                    subject: format!("the type of the appending variable `{}`", data.name),
                    first: self.parts[list.first_part].name.into(),
                    second: self.parts[part].name.into(),
                });
            }
        };
        let module = self.parts[part].module;
        let names_dropped = |&field: &Value| match module.constants[field].op {
            Op::Global(global) => self.resolution.is_dropped(module, Symbol { part, global }),
            _ => false,
        };
        let lists_structors = STRUCTOR_ARRAYS.contains(&&*data.name);
        for index in 0..length {
            let entry =
                module.constants.operands(old).get(index as usize).filter(|_| lists_structors);
            if !entry
                .is_some_and(|&entry| module.constants.operands(entry).iter().any(names_dropped))
            {
                list.entries.extend(constants.constant_member(types, array, index));
            }
        }
        Ok(())
    }

    fn join_named_metadata(&mut self) -> Result<(), LinkError> {
        let mut named: Vec<(Box<str>, Vec<_>)> = Vec::new();
        let mut positions = HashMap::new();
        let mut flags = Vec::new();
        for &part in &self.resolution.linked {
            let Part { name: part_name, module, .. } = self.parts[part];
            let mut transfer = self.links.importers[part].transfer(module, &self.module);
            for (name, nodes) in &module.metadata.named {
                let nodes = nodes.iter().map(|&node| transfer.metadata(node));
                if &**name == module_flags::NAME {
                    flags.extend(nodes.map(|node| (part_name, node)));
                    continue;
                }
                let position = *positions.entry(name).or_insert_with(|| {
                    named.push((name.clone(), Vec::new()));
                    named.len() - 1
                });
                named[position].1.extend(nodes);
            }
        }
        named
            .push((module_flags::NAME.into(), module_flags::merge(&self.module.metadata, &flags)?));
        self.module.metadata.named = named;
        Ok(())
    }
}

/// The entries of an appending variable, from the parts so far.
struct Appended {
    first_part: usize,
    entries: Vec<Value>,
}
