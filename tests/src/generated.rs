//! Pieces of IR that is too long to keep as a fixture.

/// `count` lines, each made from its number and the next.
pub fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|at| line(at, at + 1) + "\n").collect()
}

/// A shader that goes on to `b0` among these blocks, with `%x` a number that is not known and `@g`
/// a variable.
pub fn shader(blocks: &str) -> String {
    format!(
        r#"target triple = "spirv1.6-unknown-vulkan1.3-compute"
@g = internal addrspace(3) global i32 poison
define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {{
  %x = load i32, ptr addrspace(3) @g
  br label %b0
{blocks}
}}"#
    )
}

/// An archive of these named files, as `ar` writes it.
pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, contents) in members {
        let name = format!("{name}/");
        let size = contents.len();
        // A header has a name, a date, an owner, a group, a mode and a size.
        bytes.extend(format!("{name:16}{:<12}{:<6}{:<6}{:<8}{size:<10}`\n", 0, 0, 0, 644).bytes());
        bytes.extend(*contents);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}
