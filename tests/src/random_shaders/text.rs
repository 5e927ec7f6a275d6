//! A graph as LLVM IR.

use std::fmt::Write;

use super::{Block, FUEL, Graph, Step, THREADS, Token, VARIABLES};

impl Graph {
    /// The graph is a function that keeps its variables in memory, so inlining and promotion are
    /// tested too.
    pub(super) fn to_ir(&self, nesting: u64) -> Result<String, std::fmt::Error> {
        const BUFFER: &str = r#"target("spirv.VulkanBuffer", [0 x i32], 12, 1)"#;
        const WORDS: usize = VARIABLES + 1;
        let enter = |at| {
            format!(
                "  %always{at} = icmp ne i32 %thread, {THREADS}\n  br i1 %always{at}, label %in{at}, label %out{at}\nin{at}:\n"
            )
        };
        let leave = |at| format!("  br label %out{at}\nout{at}:\n");
        let (enter, leave): (String, String) =
            ((0..nesting).map(enter).collect(), (0..nesting).rev().map(leave).collect());
        let mut ir = format!(
            r#"target triple = "spirv1.6-unknown-vulkan1.3-compute"
@name = private constant [4 x i8] c"Out\00"
declare i32 @llvm.spv.thread.id.i32(i32)
declare i32 @llvm.spv.wave.reduce.sum.i32(i32) convergent
declare {BUFFER} @llvm.spv.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare ptr addrspace(11) @llvm.spv.resource.getpointer({BUFFER}, i32)
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()

define void @main() convergent "hlsl.shader"="compute" "hlsl.numthreads"="{THREADS},1,1" {{
  %token = call token @llvm.experimental.convergence.entry()
  %state = alloca [{WORDS} x i32]
  %thread = call i32 @llvm.spv.thread.id.i32(i32 0)
{enter}  call void @graph(ptr %state, i32 %thread) [ "convergencectrl"(token %token) ]
{leave}  %buffer = call {BUFFER} @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %first = mul i32 %thread, {WORDS}
"#
        );
        for word in 0..WORDS {
            writeln!(ir, "  %from{word} = getelementptr i32, ptr %state, i32 {word}")?;
            writeln!(
                ir,
                "  %value{word} = load i32, ptr %from{word}\n  %index{word} = add i32 %first, {word}"
            )?;
            writeln!(
                ir,
                "  %to{word} = call ptr addrspace(11) @llvm.spv.resource.getpointer({BUFFER} %buffer, i32 %index{word})"
            )?;
            writeln!(ir, "  store i32 %value{word}, ptr addrspace(11) %to{word}")?;
        }
        writeln!(
            ir,
            "  ret void
}}

define internal void @graph(ptr %state, i32 %thread) convergent {{
  %token = call token @llvm.experimental.convergence.entry()
  %fuel = alloca i32
  store i32 {FUEL}, ptr %fuel
  %bit = shl i32 1, %thread
  %number = add i32 %thread, 1
  %start = mul i32 %number, u0x9E3779B9"
        )?;
        for word in 0..WORDS {
            writeln!(ir, "  %v{word} = getelementptr i32, ptr %state, i32 {word}")?;
            writeln!(
                ir,
                "  store i32 {}, ptr %v{word}",
                if word < VARIABLES { "%start" } else { "0" }
            )?;
        }
        writeln!(ir, "  br label %b0")?;
        self.blocks.iter().enumerate().try_for_each(|(at, block)| block.write(&mut ir, at))?;
        Ok(ir + "}\n")
    }
}

impl Block {
    fn write(&self, ir: &mut String, at: usize) -> std::fmt::Result {
        let bundle = |token: Token| {
            format!(
                r#"[ "convergencectrl"(token %token{}) ]"#,
                token.map_or(String::new(), |at| at.to_string())
            )
        };
        writeln!(ir, "b{at}:")?;
        for (position, &step) in self.steps.iter().enumerate() {
            let n = format!("%s{at}.{position}");
            let to = match step {
                Step::Mix { to, from, constant } => {
                    writeln!(
                        ir,
                        "  {n}.from = load i32, ptr %v{from}\n  {n} = add i32 {n}.from, {constant}"
                    )?;
                    to
                }
                Step::Wave { token } => {
                    writeln!(
                        ir,
                        "  {n} = call i32 @llvm.spv.wave.reduce.sum.i32(i32 %bit) {}",
                        bundle(token)
                    )?;
                    VARIABLES
                }
                Step::Iterate { outer } => {
                    writeln!(
                        ir,
                        "  %token{at} = call token @llvm.experimental.convergence.loop() {}",
                        bundle(outer)
                    )?;
                    continue;
                }
            };
            writeln!(ir, "  {n}.old = load i32, ptr %v{to}\n  {n}.scaled = mul i32 {n}.old, 33")?;
            writeln!(ir, "  {n}.new = add i32 {n}.scaled, {n}\n  store i32 {n}.new, ptr %v{to}")?;
        }
        let (first, others) = match *self.targets {
            [] => return writeln!(ir, "  ret void"),
            [only] => return writeln!(ir, "  br label %b{only}"),
            [first, ref others @ ..] => (first, others),
        };
        let n = format!("%t{at}");
        let tested = self.tested;
        let count = self.targets.len();
        writeln!(
            ir,
            "  {n}.fuel = load i32, ptr %fuel
  {n}.left = add i32 {n}.fuel, -1
  store i32 {n}.left, ptr %fuel
  {n}.free = icmp sgt i32 {n}.left, 0
  {n}.tested = load i32, ptr %v{tested}
  {n}.high = lshr i32 {n}.tested, 9
  {n}.wish = urem i32 {n}.high, {count}
  {n} = select i1 {n}.free, i32 {n}.wish, i32 0"
        )?;
        if let [second] = others {
            return writeln!(
                ir,
                "  {n}.is = icmp ne i32 {n}, 0\n  br i1 {n}.is, label %b{second}, label %b{first}"
            );
        }
        let cases: String = (1..)
            .zip(others)
            .map(|(case, target)| format!(" i32 {case}, label %b{target}"))
            .collect();
        writeln!(ir, "  switch i32 {n}, label %b{first} [{cases} ]")
    }
}
