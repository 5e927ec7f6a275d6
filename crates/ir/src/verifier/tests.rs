//! Faults that only a broken reader or stage can make. Those that text can spell are among the
//! fixtures.

use crate::{
    Body, Builder, Definition, Flags, FunctionData, Intrinsic, Module, Op, TargetSpelling, Type,
    Value, module_text, verify_body, verify_module,
};

/// Builds `void f(i32, i1)`, ends its last block, and gives the verifier's message and the printed
/// function.
fn check(build: impl FnOnce(&mut Builder<'_>, Value, Value)) -> (String, String) {
    let mut module = Module::default();
    let params = [Type::I32, Type::I1];
    let function = module
        .functions
        .push(FunctionData::new("f".into(), module.types.function(Type::VOID, &params)));
    let mut body = Body::new(&params);
    let number = body.params[0];
    let condition = body.params[1];
    let entry = body.append_block();
    let mut b = Builder::new(&mut body, &module.types, entry);
    build(&mut b, number, condition);
    b.ret(None);
    let result = verify_module(&module).and_then(|()| verify_body(&module, function, &body));
    let definitions = [Definition::new(function, &body)];
    let text = module_text(&module, &definitions, &|_| TargetSpelling::Literal(0));
    (result.err().map(|error| error.message).unwrap_or_default(), text)
}

#[test]
fn a_valid_function_passes_and_prints() {
    let (message, text) = check(|b, number, condition| {
        let entry = b.block();
        let exit = b.new_block();
        let sum = b.binary_with(crate::BinaryOp::Add, number, u64::MAX);
        b.branch(condition, exit, exit);
        b.start_block(exit);
        b.phi(Type::I32, &[(sum, entry), (sum, entry)]);
    });
    assert_eq!(message, "");
    let expected = "target datalayout = \"e\"

define void @f(i32 %0, i1 %1) {
block0:
  %2 = add i32 %0, -1
  br i1 %1, label %block1, label %block1
block1:
  %3 = phi i32 [ %2, %block0 ], [ %2, %block0 ]
  ret void
}
";
    assert_eq!(text, expected);
}

#[test]
fn a_use_must_follow_its_definition_on_every_path() {
    let (message, _) = check(|b, number, condition| {
        let side = b.new_block();
        let exit = b.new_block();
        b.branch(condition, side, exit);
        b.start_block(side);
        let sum = b.add(number, number);
        b.jump(exit);
        b.start_block(exit);
        b.add(sum, number);
    });
    assert_eq!(message, "%3 is not defined on every path to this use");
}

#[test]
fn a_constant_that_holds_itself_is_refused_and_printed() {
    let (message, text) = check(|b, number, _| {
        let cycle = b.body.dfg.push(Op::Aggregate, Type::I32.vector(1), Flags::empty(), &[number]);
        b.body.dfg.operands_mut(cycle).fill(cycle);
        b.extract_lane(cycle, 0);
    });
    assert!(message.contains("refers to itself"), "{message}");
    assert!(text.contains('…'));
}

#[test]
fn packed_data_must_fill_its_type() {
    let (message, _) = check(|b, _, _| {
        let bytes = b.body.dfg.byte_list([0; 7]);
        let data = b.body.dfg.leaf(Op::Data(bytes), Type::I32.vector(2));
        b.extract_lane(data, 0);
    });
    assert_eq!(message, "a constant does not fit its type, <2 x i32>");
}

#[test]
fn every_intrinsic_refuses_a_nonsense_signature() {
    for &intrinsic in Intrinsic::ALL {
        for count in 0..=5 {
            let (message, _) = check(|b, _, _| {
                let token = b.zero(Type::TOKEN);
                b.inst(Op::Intrinsic(intrinsic), Type::LABEL, &vec![token; count]);
            });
            assert!(message.contains(intrinsic.name()), "{intrinsic}: {message}");
        }
    }
}
