//! Random shaders that treat typed memory as bytes, checked on lavapipe against a model of those
//! bytes.

use std::fmt::Write as _;
use std::fs;

use anyhow::{Result, bail};
use fastrand::Rng;
use spirv_llc_ir::{StructType, Type, TypeData, Types};

use super::{Case, Workbench};

const SEEDS: u64 = 40;
const INPUT_BYTES: usize = 256;
const OUTPUT_BYTES: usize = 8192;
/// Push constants have no more.
const MAX_OBJECT_BYTES: u64 = 128;
const STEPS: usize = 24;
const SCALARS: [Type; 9] = [
    Type::I8,
    Type::I16,
    Type::I32,
    Type::I32,
    Type::I32,
    Type::I64,
    Type::FLOAT,
    Type::FLOAT,
    Type::DOUBLE,
];
const LAYOUTS: [&str; 2] =
    ["e-ve-i64:64-n8:16:32:64-G10", "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-G10"];

pub(super) fn cases() -> Result<Vec<Case>> {
    Ok((0..SEEDS)
        .map(|seed| Case::new(format!("addressing/{seed}"), move |bench| check(seed, bench)))
        .collect())
}

fn check(seed: u64, bench: &Workbench) -> Result<()> {
    let shader = Shader::generate(seed)?;
    let ir = bench.path("input.ll");
    fs::write(&ir, shader.text())?;
    let module = bench.compile(&ir, &[])?;
    bench.validate(&module)?;
    let mut output = vec![0; OUTPUT_BYTES];
    bench.run_shader(&module, &mut output, &shader.input)?;
    match shader
        .expected
        .iter()
        .zip(&output)
        .position(|(expected, &got)| expected.is_some_and(|byte| byte != got))
    {
        Some(at) => bail!("byte {at} is {}, not {:?}", output[at], shader.expected[at]),
        None => Ok(()),
    }
}

/// Bytes, with `None` for those that are undefined.
type Bytes = Vec<Option<u8>>;

/// Where an object lives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    PushConstants,
    ConstantBuffer,
    Private,
    Workgroup,
    Stack,
    /// An element of a storage buffer. It shares a binding with `out`, and lies past the results.
    StorageBuffer,
}

impl Home {
    /// One object has each. The writable ones come last.
    const ALL: [Self; 7] = [
        Self::PushConstants,
        Self::ConstantBuffer,
        Self::Private,
        Self::Workgroup,
        Self::Stack,
        Self::Stack,
        Self::StorageBuffer,
    ];

    fn is_writable(self) -> bool {
        !matches!(self, Self::PushConstants | Self::ConstantBuffer)
    }
}

struct Object {
    /// A pointer in address space 0.
    pointer: String,
    ty: Type,
    bytes: Bytes,
    home: Home,
}

/// A pointer, and where the model says that it points.
struct Pointer {
    name: String,
    object: usize,
    offset: usize,
    align: usize,
}

struct Shader {
    rng: Rng,
    types: Types,
    layout: &'static str,
    /// Out of ten, how many accesses ignore the declared type.
    wildness: u8,
    input: Vec<u8>,
    objects: Vec<Object>,
    expected: Bytes,
    globals: String,
    code: String,
    names: usize,
}

impl Shader {
    fn generate(seed: u64) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let layout = LAYOUTS[rng.usize(..2)];
        let mut types = Types::default();
        types.data_layout = layout.parse()?;
        // No float is a NaN, whose bits a device may change, and the first word is a zero that the
        // compiler cannot see.
        let input = (0..INPUT_BYTES).map(|at| if at < 4 { 0 } else { rng.u8(..) & 0xBF }).collect();
        let wildness = [0, 1, 5][rng.usize(..3)];
        let (objects, expected, globals, code) = Default::default();
        let mut shader = Self {
            rng,
            types,
            layout,
            wildness,
            input,
            objects,
            expected,
            globals,
            code,
            names: 0,
        };
        shader.declare_objects();
        for _ in 0..STEPS {
            match shader.rng.u8(..8) {
                0 => shader.copy(),
                1 => shader.fill(),
                _ => shader.load_and_store(),
            }
        }
        Ok(shader)
    }

    fn text(&self) -> String {
        let Self { layout, globals, code, .. } = self;
        format!(
            "target datalayout = \"{layout}\"\ntarget triple = \"spirv1.6-unknown-vulkan1.3-compute\"\n{globals}\
             define void @main() \"hlsl.shader\"=\"compute\" \"hlsl.numthreads\"=\"1,1,1\" {{\n{code}  ret void\n}}\n"
        )
    }

    fn line(&mut self, text: String) {
        _ = writeln!(self.code, "  {text}");
    }

    fn define(&mut self, text: String) -> String {
        self.names += 1;
        self.line(format!("%v{} = {text}", self.names));
        format!("%v{}", self.names)
    }

    fn show(&self, ty: Type) -> String {
        self.types.display(ty).to_string()
    }

    fn random_type(&mut self, depth: u32) -> Type {
        let scalar = SCALARS[self.rng.usize(..SCALARS.len())];
        match self.rng.u8(..if depth == 0 { 2 } else { 6 }) {
            0 => scalar,
            1 => scalar.vector([1, 2, 2, 3, 3, 4, 4, 6][self.rng.usize(..8)]),
            2 | 3 => {
                let element = self.random_type(depth - 1);
                self.types.array(element, self.rng.u64(1..5))
            }
            _ => {
                let fields =
                    (0..self.rng.usize(1..5)).map(|_| self.random_type(depth - 1)).collect();
                self.types.intern(TypeData::Struct(StructType {
                    name: None,
                    fields,
                    packed: self.rng.u8(..6) == 0,
                }))
            }
        }
    }

    fn object_type(&mut self) -> Type {
        loop {
            let ty = self.random_type(3);
            if (24..=MAX_OBJECT_BYTES).contains(&self.types.size(ty)) && self.types.is_aggregate(ty)
            {
                return ty;
            }
        }
    }

    /// The start of the buffer at a binding, in address space 0.
    fn bind(&mut self, binding: u32, content: &str, is_uniform: bool) -> String {
        let (class, space) = if is_uniform { ("2, 0", 12) } else { ("12, 1", 11) };
        let handle = format!("target(\"spirv.VulkanBuffer\", {content}, {class})");
        let unique = self.names;
        let create = format!("{handle} @llvm.spv.resource.handlefrombinding.t{unique}");
        let point = format!("ptr addrspace({space}) @llvm.spv.resource.getbasepointer.t{unique}");
        _ = writeln!(
            self.globals,
            "declare {create}(i32, i32, i32, i32, ptr)\ndeclare {point}({handle})"
        );
        let buffer =
            self.define(format!("call {create}(i32 0, i32 {binding}, i32 1, i32 0, ptr null)"));
        let start = self.define(format!("call {point}({handle} {buffer})"));
        self.define(format!("addrspacecast ptr addrspace({space}) {start} to ptr"))
    }

    fn declare_objects(&mut self) {
        let output = self.bind(0, "[0 x i8]", false);
        let seed = self.bind(2, "[16 x <4 x i32>]", true);
        self.line(format!(
            "%out = getelementptr i8, ptr {output}, i32 0\n  %zero = load i32, ptr {seed}"
        ));
        for home in Home::ALL {
            let ty = self.object_type();
            let shown = self.show(ty);
            let size = self.types.size(ty) as usize;
            let mut global = |space: u32, rest: String| {
                _ = writeln!(self.globals, "@g{space} = {rest}, align 8");
                format!("addrspacecast (ptr addrspace({space}) @g{space} to ptr)")
            };
            let pointer = match home {
                Home::PushConstants => global(13, format!("external addrspace(13) global {shown}")),
                Home::ConstantBuffer => self.bind(2, &shown, true),
                Home::Private => {
                    global(10, format!("internal addrspace(10) global {shown} zeroinitializer"))
                }
                Home::Workgroup => global(3, format!("external addrspace(3) global {shown}")),
                Home::Stack => self.define(format!("alloca {shown}, align 8")),
                Home::StorageBuffer => {
                    let start = self.bind(0, &format!("[0 x {shown}]"), false);
                    self.define(format!(
                        "getelementptr {shown}, ptr {start}, i32 {}",
                        OUTPUT_BYTES / size - 1
                    ))
                }
            };
            let from = if home.is_writable() { 8 * self.rng.usize(..16) } else { 0 };
            if home.is_writable() {
                let source = self.define(format!("getelementptr i8, ptr {seed}, i32 {from}"));
                self.line(format!(
                    "call void @llvm.memcpy.p0.p0.i32(ptr {pointer}, ptr {source}, i32 {size}, i1 false)"
                ));
            }
            let bytes = self.input[from..][..size].iter().copied().map(Some).collect();
            self.objects.push(Object { pointer, ty, bytes, home });
        }
    }

    /// A number, often one that is known only at run time.
    fn number(&mut self, number: u64) -> String {
        if self.rng.bool() {
            number.to_string()
        } else {
            self.define(format!("add i32 %zero, {number}"))
        }
    }

    /// A pointer to a member, with the member's type; or any pointer, with any type that fits
    /// there.
    fn member(&mut self, is_write: bool) -> (Pointer, Type) {
        let first =
            self.objects.iter().position(|it| it.home.is_writable() || !is_write).unwrap_or(0);
        let object = self.rng.usize(first..self.objects.len());
        let mut name = self.objects[object].pointer.clone();
        let mut ty = self.objects[object].ty;
        let mut offset = 0;
        let size = self.types.size(ty);
        // The buffer's element may start anywhere.
        let is_element = self.objects[object].home == Home::StorageBuffer;
        let start = if is_element { (OUTPUT_BYTES as u64 / size - 1) * size } else { 0 };
        if self.rng.u8(..10) < self.wildness {
            ty = self.random_type(1);
            ty = if self.types.store_size(ty) > size { Type::I16 } else { ty };
            let unit = [1, 2, 4, 4, 8][self.rng.usize(..5)];
            let index = self.rng.u64(..=(size - self.types.store_size(ty)) / unit);
            let number = self.number(index);
            name = self.define(format!("getelementptr [{unit} x i8], ptr {name}, i32 {number}"));
            offset = index * unit;
        } else {
            while let Some(count) = self.types.member_count(ty).filter(|_| self.rng.u8(..5) > 0) {
                let index = self.rng.u64(..count);
                let shown = self.show(ty);
                let member = self.types.member(ty, index).expect("the index is in range");
                let number = if self.types.as_struct(ty).is_some() {
                    index.to_string()
                } else {
                    self.number(index)
                };
                let is_typed =
                    self.types.as_struct(ty).is_some() || self.rng.u8(..10) >= self.wildness;
                name = self.define(if is_typed {
                    format!("getelementptr inbounds {shown}, ptr {name}, i32 0, i32 {number}")
                } else {
                    format!(
                        "getelementptr [{} x i8], ptr {name}, i32 {number}",
                        self.types.size(member)
                    )
                });
                offset += self.types.member_offset(ty, index).expect("it has the member");
                ty = member;
            }
        }
        let align = 1 << ((start + offset) | [1, 8, 8][self.rng.usize(..3)]).trailing_zeros();
        (Pointer { name, object, offset: offset as usize, align }, ty)
    }

    /// As [`member`](Self::member), but sometimes chosen at run time over another pointer.
    fn pointer(&mut self, is_write: bool) -> (Pointer, Type) {
        let (mut pointer, ty) = self.member(is_write);
        if self.rng.u8(..10) < self.wildness {
            let other = self.member(is_write).0.name;
            let chosen = &pointer.name;
            let taken = self.define("icmp eq i32 %zero, 0".into());
            pointer.name = if self.rng.bool() {
                self.define(format!("select i1 {taken}, ptr {chosen}, ptr {other}"))
            } else {
                let n = self.names;
                self.line(format!("br i1 {taken}, label %yes{n}, label %no{n}"));
                self.line(format!(
                    "yes{n}: br label %end{n}\n  no{n}: br label %end{n}\n  end{n}:"
                ));
                self.define(format!("phi ptr [{chosen}, %yes{n}], [{other}, %no{n}]"))
            };
        }
        (pointer, ty)
    }

    fn room(&self, pointer: &Pointer) -> usize {
        self.objects[pointer.object].bytes.len() - pointer.offset
    }

    fn read(&self, pointer: &Pointer, size: usize) -> Bytes {
        self.objects[pointer.object].bytes[pointer.offset..][..size].to_vec()
    }

    fn write(&mut self, pointer: &Pointer, bytes: &[Option<u8>]) {
        self.objects[pointer.object].bytes[pointer.offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Keeps the bytes that a value of `ty` holds, which its padding does not.
    fn keep_data(&self, ty: Type, from: &[Option<u8>], to: &mut [Option<u8>]) {
        if !self.types.is_aggregate(ty) {
            let size = self.types.store_size(ty) as usize;
            return to[..size].copy_from_slice(&from[..size]);
        }
        for index in 0..self.types.member_count(ty).unwrap_or(0) {
            if let (Some(member), Some(at)) =
                (self.types.member(ty, index), self.types.member_offset(ty, index))
            {
                self.keep_data(member, &from[at as usize..], &mut to[at as usize..]);
            }
        }
    }

    fn load_and_store(&mut self) {
        let (source, ty) = self.pointer(false);
        let shown = self.show(ty);
        let size = self.types.store_size(ty) as usize;
        let value =
            self.define(format!("load {shown}, ptr {}, align {}", source.name, source.align));
        let mut bytes = vec![None; size];
        self.keep_data(ty, &self.read(&source, size), &mut bytes);

        let result =
            self.define(format!("getelementptr i8, ptr %out, i32 {}", self.expected.len()));
        self.line(format!("store {shown} {value}, ptr {result}, align 4"));
        self.expected.extend(&bytes);
        self.expected.resize(self.expected.len().next_multiple_of(4), Some(0));

        let (destination, held) = self.pointer(true);
        if size <= self.room(&destination)
            && (self.types.store_size(held) == size as u64 || self.wildness > 0)
        {
            self.line(format!(
                "store {shown} {value}, ptr {}, align {}",
                destination.name, destination.align
            ));
            self.write(&destination, &bytes);
        }
    }

    fn copy(&mut self) {
        let (destination, ty) = self.pointer(true);
        let (source, _) = self.pointer(false);
        let size = (self.types.store_size(ty) as usize).min(self.room(&source));
        let length = if self.wildness > 0 { self.number(size as u64) } else { size.to_string() };
        let [to, from] = [&destination, &source]
            .map(|pointer| format!("ptr align {} {}", pointer.align, pointer.name));
        self.line(format!(
            "call void @llvm.memmove.p0.p0.i32({to}, {from}, i32 {length}, i1 false)"
        ));
        self.write(&destination, &self.read(&source, size));
    }

    fn fill(&mut self) {
        let (destination, ty) = self.pointer(true);
        let byte = self.rng.u8(..) & 0xBF;
        let size = self.types.store_size(ty);
        let word = self.number(byte.into());
        let narrow = self.define(format!("trunc i32 {word} to i8"));
        let to = format!("ptr align {} {}", destination.align, destination.name);
        self.line(format!(
            "call void @llvm.memset.p0.i32({to}, i8 {narrow}, i32 {size}, i1 false)"
        ));
        self.write(&destination, &vec![Some(byte); size as usize]);
    }
}
