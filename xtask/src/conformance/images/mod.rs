//! Image kernels give the same results on lavapipe as on PoCL, which compiles their source itself.

mod formats;

use std::fs;

use anyhow::{Result, ensure};
use spirv_llc_tests::Language;

use self::formats::{
    BUFFER, Format, MAIN_FORMATS, Number, OTHER_FORMATS, PLANE, SAMPLED_SHAPES, Shape,
};
use super::{Case, VULKAN_TRIPLE, Workbench};

const ITEMS: usize = 64;
/// The bytes of four channels in a kernel.
const RESULT_SIZE: usize = 16;
/// Vulkan lets a filter's weights have few bits. Another texel's channels differ by far more.
const TOLERANCE: f32 = 0.01;

/// The samplers that OpenCL defines beyond an image's edges, by their masks. Those that take the
/// nearest texel come first.
const SAMPLERS: [(u32, &str); 12] = [
    (18, "clamp_to_edge"),
    (20, "clamp"),
    (19, "normalized,clamp_to_edge"),
    (21, "normalized,clamp"),
    (23, "normalized,repeat"),
    (25, "normalized,mirrored_repeat"),
    (34, "linear,clamp_to_edge"),
    (36, "linear,clamp"),
    (35, "linear,normalized,clamp_to_edge"),
    (37, "linear,normalized,clamp"),
    (39, "linear,normalized,repeat"),
    (41, "linear,normalized,mirrored_repeat"),
];

#[derive(Clone, Copy)]
enum Argument {
    /// A buffer of so many vectors of four numbers.
    Results(usize, Number),
    ReadImage,
    WrittenImage,
    Sampler((u32, &'static str)),
}

/// One kernel, for one type and format of image.
struct Test {
    shape: &'static Shape,
    format: &'static Format,
    source: String,
    items: usize,
    arguments: Vec<Argument>,
}

pub(super) fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut add = |kernel: &str, test: Test| {
        let name = format!("images/{kernel}-{}-{}", test.shape.name, test.format.name);
        cases.push(Case::new(name.replace(':', "-"), move |bench| test.check(bench)));
    };
    for format in MAIN_FORMATS {
        for shape in SAMPLED_SHAPES {
            add("sampling", Test::sampling(shape, format));
            add("copying", Test::copying(shape, format));
        }
        add("copying", Test::copying(&BUFFER, format));
        add("choosing", Test::choosing(&PLANE, format));
    }
    for format in OTHER_FORMATS {
        add("sampling", Test::sampling(&PLANE, format));
        add("copying", Test::copying(&PLANE, format));
    }
    Ok(cases)
}

impl Test {
    fn sampling(shape: &'static Shape, format: &'static Format) -> Self {
        // Integers cannot be filtered.
        let samplers = if format.read_as == Number::Float { &SAMPLERS } else { &SAMPLERS[..6] };
        let results = 2 * samplers.len() + 4;
        let list: String = samplers.iter().map(|(mask, _)| format!(" X({mask})")).collect();
        let kernel = include_str!("sampling.cl");
        let source = format!("#define SAMPLERS(X){list}\n#define RESULTS {results}\n{kernel}");
        let mut arguments =
            vec![Argument::Results(ITEMS * results, format.read_as), Argument::ReadImage];
        arguments.extend(samplers.iter().copied().map(Argument::Sampler));
        Self { shape, format, source, items: ITEMS, arguments }
    }

    fn copying(shape: &'static Shape, format: &'static Format) -> Self {
        use Argument::{ReadImage, Results, WrittenImage};
        let source = include_str!("copying.cl").to_owned();
        let arguments = vec![Results(6, Number::Signed), ReadImage, WrittenImage, WrittenImage];
        Self { shape, format, source, items: shape.texels(), arguments }
    }

    fn choosing(shape: &'static Shape, format: &'static Format) -> Self {
        use Argument::{ReadImage, Results, Sampler};
        let source = include_str!("choosing.cl").to_owned();
        let results = Results(2 * ITEMS, format.read_as);
        let arguments = vec![results, ReadImage, ReadImage, Sampler(SAMPLERS[1])];
        Self { shape, format, source, items: ITEMS, arguments }
    }

    /// The macros that fit a kernel to the image.
    fn definitions(&self) -> String {
        let Shape { name, axes, size, .. } = self.shape;
        let (texel, suffix) = match self.format.read_as {
            Number::Float => ("float4", "f"),
            Number::Signed => ("int4", "i"),
            Number::Unsigned => ("uint4", "ui"),
        };
        let [x, y, z] = [0, 1, 2].map(|at| size.get(at).unwrap_or(&1));
        let lanes = ["x", "xy", "xyzw"][size.len() - 1];
        let definitions = [
            format!("IMAGE {name}_t"),
            format!("AXES {axes}"),
            format!("IS_ARRAY {}", size.len() - axes),
            format!("SIZE ((int4)({x}, {y}, {z}, 1))"),
            format!("COORDINATE(at) (at).{lanes}"),
            format!("TEXEL {texel}"),
            format!("READ read_image{suffix}"),
            format!("WRITE write_image{suffix}"),
        ];
        definitions.map(|definition| format!("#define {definition}\n")).concat()
    }

    /// An argument as `run-kernel` and as `run-opencl` take it. The second changes its file.
    fn spell(&self, bench: &Workbench, index: usize) -> Result<(String, String)> {
        let [given, expected] = ["given", "expected"]
            .map(|name| bench.path(&format!("{name}{index}.bin")).display().to_string());
        let write = |bytes: Vec<u8>| fs::write(&given, &bytes).and(fs::write(&expected, &bytes));
        Ok(match self.arguments[index] {
            Argument::Sampler((mask, words)) => {
                (format!("sampler:{words}"), format!("sampler:{mask}"))
            }
            Argument::Results(count, _) => {
                write(vec![0; count * RESULT_SIZE])?;
                (format!("file:{given}"), expected)
            }
            Argument::ReadImage | Argument::WrittenImage => {
                let mut random = fastrand::Rng::with_seed(index as u64);
                write(self.format.random_texels(self.shape.texels(), &mut random))?;
                let Shape { name, number, size, .. } = self.shape;
                let size: Vec<_> = size.iter().map(usize::to_string).collect();
                let [order, channel] = self.format.numbers;
                (
                    format!("{name}:{}:{}:file:{given}", size.join("x"), self.format.name),
                    format!("image:{number},{order},{channel},{}:{expected}", size.join(",")),
                )
            }
        })
    }

    fn check(&self, bench: &Workbench) -> Result<()> {
        let source = bench.path("kernel.cl");
        fs::write(&source, self.definitions() + &self.source)?;
        let spelled = (0..self.arguments.len()).map(|index| self.spell(bench, index));
        let (mut for_vulkan, for_opencl): (Vec<_>, Vec<_>) = spelled.collect::<Result<_>>()?;
        bench.launch_on_pocl(&source, "test", self.items, &for_opencl)?;

        let items = self.items.to_string();
        let folder = bench.path("").display().to_string();
        let head = ["test", "--global", &items, "--local", &items, "--save", &folder];
        for_vulkan.splice(..0, head.map(str::to_owned));
        for level in ["-O2", "-O0"] {
            let ir = bench.front_end(&source, Language::OpenClC, &[level.to_owned()])?;
            let module = bench.compile(&ir, &[VULKAN_TRIPLE.to_owned()])?;
            bench.validate(&module)?;
            bench.launch(&module, &for_vulkan)?;
            for index in 0..self.arguments.len() {
                self.compare(bench, index).map_err(|error| error.context(level))?;
            }
        }
        Ok(())
    }

    /// OpenCL gives an image without alpha a border whose alpha is one, and PoCL gives it zero.
    fn correct_alpha(&self, results: &mut [u8]) {
        let is_float = self.format.read_as == Number::Float;
        let one = if is_float { 1.0_f32.to_le_bytes() } else { 1_u32.to_le_bytes() };
        for texel in results.chunks_mut(RESULT_SIZE) {
            texel[RESULT_SIZE - one.len()..].copy_from_slice(&one);
        }
    }

    fn compare(&self, bench: &Workbench, index: usize) -> Result<()> {
        let is_float = match self.arguments[index] {
            Argument::Results(_, number) => number == Number::Float,
            Argument::WrittenImage => false,
            Argument::ReadImage | Argument::Sampler(_) => return Ok(()),
        };
        let given = fs::read(bench.path(&format!("given{index}.bin")))?;
        let mut expected = fs::read(bench.path(&format!("expected{index}.bin")))?;
        let actual = fs::read(bench.path(&format!("{index}.bin")))?;
        ensure!(expected != given, "PoCL left argument {index} as it was");
        if self.format.name.starts_with("r:")
            && self.arguments.iter().any(|it| matches!(it, Argument::Sampler(_)))
        {
            self.correct_alpha(&mut expected);
        }
        ensure!(actual.len() == expected.len(), "argument {index} has another size");
        let pairs = actual.as_chunks().0.iter().zip(expected.as_chunks().0);
        for (at, (&actual, &expected)) in pairs.enumerate() {
            let difference = f32::from_le_bytes(actual) - f32::from_le_bytes(expected);
            ensure!(
                actual == expected || is_float && difference.abs() <= TOLERANCE,
                "word {at} of argument {index} is {actual:02x?}, and on PoCL {expected:02x?}"
            );
        }
        Ok(())
    }
}
