//! The builtins that have a model, run on lavapipe. Each work-item makes every call on its own
//! elements of the operands' arrays, and writes to its element of that call's array.

use std::fmt::Write;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::model::{self, Model, Signature};
use super::numbers::{Number, Scalar};
use super::overloads::Overload;
use super::vulkan::{Device, HEADER, overloads};
use crate::conformance::{Case, Workbench};

const WORK_ITEMS: usize = 256;
/// Scalars and vectors of this length are tried. The legalizer cuts the longer ones up.
const LANES: usize = 4;
const MAX_OPERANDS: usize = 3;
/// The size of each array, which has room for any type.
const ARRAY_BYTES: usize = WORK_ITEMS * LANES * size_of::<u64>();
/// How many kernels the calls are spread over, since lavapipe is slow to compile a large one.
const PARTS: usize = 16;

pub(super) fn cases() -> impl Iterator<Item = Case> {
    Device::ALL.into_iter().flat_map(|device| {
        (0..PARTS).map(move |part| {
            let name = format!("library/values-{}-part-{part}", device.name());
            Case::new(name, move |bench| check(bench, device, part))
        })
    })
}

struct Call {
    name: String,
    signature: Signature,
    model: Model,
}

impl Call {
    /// A load or a store of `half`s counts as a conversion.
    fn of(overload: &Overload) -> Option<Self> {
        let name = overload.name.clone();
        let (result, params) = match &overload.params[..] {
            [_, to] if name.starts_with("vload") && to == "const __generic half *" => {
                let lanes = overload.result.strip_prefix("float")?;
                (overload.result.clone(), vec![format!("half{lanes}")])
            }
            [from, _, to] if name.starts_with("vstore") && to == "__generic half *" => {
                let lanes = from.strip_prefix("float").or(from.strip_prefix("double"))?;
                (format!("half{lanes}"), vec![from.clone()])
            }
            params => (overload.result.clone(), params.to_vec()),
        };
        let suffix = LANES.to_string();
        let lanes = if result.ends_with(&suffix) { LANES } else { 1 };
        let scalar = |ty: &String| {
            let name = if lanes == 1 { ty } else { ty.strip_suffix(&suffix)? };
            Scalar::ALL.into_iter().find(|scalar| scalar.name == name)
        };
        let params = params.iter().map(scalar).collect::<Option<_>>()?;
        let signature = Signature { result: scalar(&result)?, params, lanes };
        Some(Self { model: model::of(&name, &signature)?, name, signature })
    }

    /// The statement that makes the call, and fills the output's array of this number.
    fn statement(&self, number: usize) -> String {
        let Signature { result, ref params, lanes } = self.signature;
        let name = &self.name;
        let array = |buffer: &str, index: usize, ty: Scalar, lanes: usize| {
            let lanes = if lanes == 1 { String::new() } else { lanes.to_string() };
            format!("((global {}{lanes} *)({buffer} + {}))", ty.name, index * ARRAY_BYTES)
        };
        // A load or a store takes a pointer to scalars.
        let lanes_of = |is_in_memory| if is_in_memory { 1 } else { lanes };
        let [is_load, is_store] = ["vload", "vstore"].map(|stem| name.starts_with(stem));
        let output = array("out", number, result, lanes_of(is_store));
        let inputs = (params.iter().enumerate())
            .map(|(at, &ty)| array("in", input_array(ty, at), ty, lanes_of(is_load)));
        let args = inputs.collect::<Vec<_>>().join("[id], ");
        match (is_load, is_store) {
            (true, _) => format!("{output}[id] = {name}(id, {args});"),
            (_, true) => format!("{name}({args}[id], id, {output});"),
            _ => format!("{output}[id] = {name}({args}[id]);"),
        }
    }

    /// Describes the first wrong result in this call's array.
    fn first_fault(&self, input: &[u8], results: &[u8]) -> Option<String> {
        let Signature { result, ref params, lanes } = self.signature;
        let is_nan = |bits| matches!(result.decode(bits), Number::Nan);
        let mut checked = 0;
        for index in 0..WORK_ITEMS * lanes {
            let operand =
                |(at, &ty)| element(&input[input_array(ty, at) * ARRAY_BYTES..], ty, index);
            let operands: Vec<u64> = params.iter().enumerate().map(operand).collect();
            let Some(expected) = (self.model)(&operands) else { continue };
            let actual = element(results, result, index);
            checked += 1;
            if actual != expected && !(is_nan(actual) && is_nan(expected)) {
                let (name, ty) = (&self.name, params[0].name);
                return Some(format!(
                    "{name} of {lanes} x {ty} {operands:x?} is {actual:x}, not {expected:x}"
                ));
            }
        }
        (checked == 0).then(|| format!("{} is defined for none of the operands", self.name))
    }
}

/// Which of the input's arrays holds the operands of a type in one position.
fn input_array(ty: Scalar, position: usize) -> usize {
    Scalar::ALL.iter().take_while(|&&other| other != ty).count() * MAX_OPERANDS + position
}

fn element(array: &[u8], ty: Scalar, index: usize) -> u64 {
    let bytes = &array[index * ty.bytes()..][..ty.bytes()];
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn random_input(rng: &mut Rng) -> Vec<u8> {
    let mut input = Vec::new();
    for ty in Scalar::ALL {
        for _ in 0..MAX_OPERANDS * ARRAY_BYTES / ty.bytes() {
            input.extend(&ty.random(rng).to_le_bytes()[..ty.bytes()]);
        }
    }
    input
}

fn check(bench: &Workbench, device: Device, part: usize) -> Result<()> {
    let all: Vec<Call> = overloads(bench)?.filter_map(Call::of).collect();
    ensure!(all.len() > 1000, "only {} overloads have a model", all.len());
    if part == 0 {
        println!("{}: {} overloads to run", device.name(), all.len());
    }
    let calls: Vec<Call> = all.into_iter().skip(part).step_by(PARTS).collect();

    let mut source = String::from("kernel void test(global char *out, global char *in) {\n");
    writeln!(source, "    size_t id = get_local_id(0);")?;
    for (number, call) in calls.iter().enumerate() {
        writeln!(source, "    {}", call.statement(number))?;
    }
    writeln!(source, "}}")?;
    let module = bench.compile(&HEADER.compile(bench, &source)?, &device.flags())?;

    let input = random_input(&mut Rng::with_seed(part as u64));
    let mut output = vec![0; calls.len() * ARRAY_BYTES];
    bench.run_vulkan_kernel(&module, &mut output, &input, WORK_ITEMS)?;
    let results = calls.iter().zip(output.chunks(ARRAY_BYTES));
    let faults: Vec<String> =
        results.filter_map(|(call, results)| call.first_fault(&input, results)).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}
