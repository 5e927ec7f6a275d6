//! What a device lacks of a CPU: calls through pointers, variadic and recursive calls, `invoke`,
//! arrays of run-time length, C's string functions and `fp128`.

use std::fmt::Write;

use spirv_llc_ir::{FloatKind, Type};

use super::program::{Generator, SCRATCH_SIZE, Value};

const QUAD: Type = Type::float(FloatKind::Fp128);

/// What a module of these programs declares.
pub(super) const DECLARATIONS: &str = "declare i32 @memcmp(ptr, ptr, i64)
declare i64 @strnlen(ptr, i64)
define internal i32 @personality() { ret i32 0 }
";

impl Generator {
    pub(super) fn operation_that_devices_lack(&mut self) -> Value {
        let kinds: [fn(&mut Self) -> Value; 7] = [
            Self::indirect_call,
            Self::variadic_call,
            Self::recursive_call,
            Self::invocation,
            Self::run_time_array,
            Self::string_function,
            Self::quad_arithmetic,
        ];
        self.pick(&kinds)(self)
    }

    /// Adds a function, and gives its name. `$self` in its text stands for that.
    pub(super) fn define(&mut self, result: Type, text: &str) -> String {
        let name = format!("@seed{}.{}", self.seed, self.globals.len());
        let text = text.replace("$self", &name);
        writeln!(self.globals, "define internal {} {name}{text}", self.spell(result))
            .expect("a string has room");
        name
    }

    /// One of two functions, chosen by a `select` or from a table.
    fn indirect_call(&mut self) -> Value {
        let ty = self.any_type(1);
        let spelled = self.spell(ty);
        let [first, second] = ["%a", "%b"].map(|kept| {
            let name = self
                .define(ty, &format!("({spelled} %a, {spelled} %b) {{ ret {spelled} {kept} }}"));
            self.named(Type::PTR, name)
        });
        let callee = if self.one_in(2) {
            let condition = self.value(Type::I1);
            self.select(&condition, &first, &second)
        } else {
            let table = format!("{}.table", first.name);
            writeln!(
                self.globals,
                "{table} = internal addrspace(2) constant [2 x ptr] [{first}, {second}]"
            )
            .expect("a string has room");
            let index = self.index(2);
            let slot = self.emit(
                Type::PTR,
                format_args!("getelementptr ptr, ptr addrspace(2) {table}, {index}"),
            );
            self.emit(Type::PTR, format_args!("load ptr, ptr addrspace(2) {}", slot.name))
        };
        let [a, b] = [(); 2].map(|()| self.value(ty));
        self.emit(ty, format_args!("call {spelled} {}({a}, {b})", callee.name))
    }

    /// The callee reads some of the arguments, and gives the last of those.
    fn variadic_call(&mut self) -> Value {
        let types: Vec<Type> = (0..self.rng.u32(1..10))
            .map(|_| self.pick(&[Type::I32, Type::I64, Type::DOUBLE]))
            .collect();
        let last = self.rng.usize(..types.len());
        let ty = types[last];
        let read = |at| format!("  %a{at} = va_arg ptr %list, {:?}\n", types[at]);
        let reads: String = (0..=last).map(read).collect();
        // The list has room for any host's.
        let name = self.define(ty, &format!(
            "(i32 %unused, ...) noinline {{\n  %list = alloca [4 x i64]\n  call void @llvm.va_start(ptr %list)\n\
             {reads}  call void @llvm.va_end(ptr %list)\n  ret {ty:?} %a{last}\n}}"
        ));
        let arguments: String = types.iter().map(|&ty| format!(", {}", self.value(ty))).collect();
        self.emit(ty, format_args!("call {ty:?} (i32, ...) {name}(i32 0{arguments})"))
    }

    /// The levels swap two values, of which one lives across the call and one lies in a variable.
    fn recursive_call(&mut self) -> Value {
        let ty = self.any_type(1);
        let t = self.spell(ty);
        let name = self.define(
            ty,
            &format!(
                "(i32 %depth, i32 %choices, {t} %a, {t} %b) noinline {{
  %variable = alloca {t}
  store {t} %b, ptr %variable
  switch i32 %depth, label %deeper [ i32 0, label %last ]
last:
  ret {t} %a
deeper:
  %less = sub i32 %depth, 1
  %rest = lshr i32 %choices, 2
  %inner = call {t} $self(i32 %less, i32 %rest, {t} %b, {t} %a)
  %stored = load {t}, ptr %variable
  %is_first = trunc i32 %choices to i1
  %own = select i1 %is_first, {t} %a, {t} %stored
  %bit = and i32 %choices, 2
  %is_own = icmp eq i32 %bit, 0
  %result = select i1 %is_own, {t} %own, {t} %inner
  ret {t} %result
}}"
            ),
        );
        let choices = self.value(Type::I32);
        let depth = self.value(Type::I32);
        let depth = self.binary_with("urem", &depth, 5);
        let [a, b] = [(); 2].map(|()| self.value(ty));
        self.emit(ty, format_args!("call {t} {name}({depth}, {choices}, {a}, {b})"))
    }

    fn invocation(&mut self) -> Value {
        let ty = self.number_type();
        let t = self.spell(ty);
        let callee = self.define(ty, &format!("({t} %a) {{ ret {t} %a }}"));
        let name = self.define(
            ty,
            &format!(
                "({t} %a) personality ptr @personality {{
entry:
  %returned = invoke {t} {callee}({t} %a) to label %done unwind label %pad
pad:
  %exception = landingpad {{ ptr, i32 }} catch ptr null
  br label %done
done:
  %result = phi {t} [ %returned, %entry ], [ zeroinitializer, %pad ]
  ret {t} %result
}}"
            ),
        );
        let argument = self.value(ty);
        self.emit(ty, format_args!("call {t} {name}({argument})"))
    }

    /// Writes the ends of two arrays, which must not overlap, and reads one back.
    fn run_time_array(&mut self) -> Value {
        let saved = self.intrinsic(Type::PTR, "stacksave.p0", "");
        let elements = [(); 2].map(|()| {
            let ty = self.any_type(1);
            let t = self.spell(ty);
            let last = self.index(5);
            let count = self.binary_with("add", &last, 1);
            let array = self.emit(Type::PTR, format_args!("alloca {t}, {count}"));
            let end = self.emit(Type::PTR, format_args!("getelementptr {t}, {array}, {last}"));
            for place in [&array, &end] {
                let value = self.value(ty);
                self.line(format_args!("store {value}, {place}"));
            }
            (ty, self.pick(&[array, end]))
        });
        let (ty, place) = self.pick(&elements);
        let value = self.emit(ty, format!("load {}, {place}", self.spell(ty)));
        self.line(format_args!("call void @llvm.stackrestore.p0({saved})"));
        value
    }

    fn string_function(&mut self) -> Value {
        let [left, right] = [(); 2].map(|()| {
            let offset = self.index(SCRATCH_SIZE / 2);
            self.emit(Type::PTR, format_args!("getelementptr i8, ptr %private, {offset}"))
        });
        let length = self.value(Type::I64);
        let length = self.binary_with("urem", &length, 40);
        if self.one_in(2) {
            return self.emit(Type::I64, format_args!("call i64 @strnlen({left}, {length})"));
        }
        // Only the sign is specified.
        let order =
            self.emit(Type::I32, format_args!("call i32 @memcmp({left}, {right}, {length})"));
        self.intrinsic(Type::I8, "scmp", format_args!("{order}, i32 0"))
    }

    /// Gives the result's bits, or zero for a NaN.
    fn quad_arithmetic(&mut self) -> Value {
        let bits = Type::int(128);
        let [left, right] = [(); 2].map(|()| {
            let (op, ty) =
                self.pick(&[("bitcast", bits), ("sitofp", Type::I64), ("fpext", Type::DOUBLE)]);
            let operand = self.value(ty);
            self.cast(op, &operand, QUAD)
        });
        let op = self.pick(&["fadd", "fsub", "fmul", "fdiv"]);
        let result = self.binary(op, &left, &right);
        let is_nan = self.binary("fcmp uno", &result, &result);
        let result = self.cast("bitcast", &result, bits);
        self.select(&is_nan, &self.named(bits, 0), &result)
    }
}
