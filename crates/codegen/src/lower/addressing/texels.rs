//! Accesses through a pointer into an image.

use hashbrown::HashSet;
use spirv_llc_ir::{Access, Body, Builder, Flags, Op, Type, Value};
use spirv_llc_mc_desc::{Decoration, Opcode};

use super::addresses::{Addresses, Base, Place};
use super::fragments::Fragments;
use super::lowering::Lowering;
use super::objects::Root;
use super::offset::{Arithmetic, Offset};
use super::survey::{Mode, Request};
use super::views::View;
use crate::lower::resources::Image;
use crate::support::error::{Fault, Result};
use crate::target::spaces;
use crate::target::spirv_op::SpirvBuilder;

/// An image instruction reads or writes this many channels, whatever the format has.
const CHANNELS: u32 = 4;

fn misfit() -> Fault {
    Fault::unsupported("this access does not fit the channels of the image's texels")
}

fn coordinate_of(b: &Builder<'_>, place: &Place) -> Result<Value> {
    Ok(b.body.dfg.resolve(place.selectors.coordinate.ok_or_else(misfit)?))
}

impl Lowering<'_, '_> {
    /// A load, store or atomic operation on a texel, or on some of its channels.
    pub(super) fn access_texel(
        &mut self,
        b: &mut Builder<'_>,
        inst: Value,
        place: &Place,
        root: Root,
        image: Image,
        request: Request,
    ) -> Result<Option<Value>> {
        let coordinate = coordinate_of(b, place)?;
        if request.mode == Mode::Atomic {
            let pointer = self.texel_pointer(b, place, root, image, request.ty)?;
            return Ok(self.repeat_atomic(b, inst, pointer, false));
        }

        let channels = Channels::covered_by(b, image, &place.offset, request)?;
        if b.body.dfg[inst].flags.contains(Flags::VOLATILE) {
            self.objects.uses.volatile_images.insert(root.object);
        }
        if request.mode == Mode::Load {
            let (handle, _) = self.load_descriptor(b, place, root)?;
            let texel = image.read(b, handle, coordinate, None)?;
            return Ok(Some(channels.extract(b, texel, request.ty)));
        }
        let [value] = b.args(inst);
        self.texel_stores.waiting.push((channels, value));
        if self.texel_stores.continued.contains(&inst) {
            return Ok(None);
        }

        // A texel is written whole, so a store to some channels must read the others first.
        let stores = std::mem::take(&mut self.texel_stores.waiting);
        let (handle, _) = self.load_descriptor(b, place, root)?;
        let texel = if overwrite_all(&stores, image) {
            b.undef(image.channel.vector(CHANNELS))
        } else {
            image.read(b, handle, coordinate, None)?
        };
        let texel =
            stores.iter().fold(texel, |texel, (channels, value)| channels.insert(b, texel, *value));
        image.write(b, handle, coordinate, texel)?;
        Ok(None)
    }

    /// The pointer that an atomic operation on a `ty` takes.
    fn texel_pointer(
        &mut self,
        b: &mut Builder<'_>,
        place: &Place,
        root: Root,
        image: Image,
        ty: Type,
    ) -> Result<Value> {
        if !image.has_atomics(ty) || !place.offset.is_zero() {
            return Err(Fault::unsupported(
                "an atomic operation needs an image whose format is one channel of its type",
            ));
        }
        let coordinate = coordinate_of(b, place)?;
        image.check_coordinate(b.ty(coordinate), false)?;
        image.require_capabilities(b);

        // The instruction takes the image's variable, and not the image.
        let element = self.element(b, place);
        let view = View { object: root.object, unit: None };
        let declared = self.objects[root].ty;
        let variable = self.objects.chain(b, view, element, [], declared);
        let pointer_type = b.types.typed_pointer(image.texel_type(b.types, 1), spaces::IMAGE);
        let sample = b.i32(0);
        let pointer =
            b.spirv(Opcode::ImageTexelPointer, pointer_type, &[variable, coordinate, sample]);

        let is_non_uniform = element.is_some_and(|element| element.is_non_uniform);
        if is_non_uniform && self.objects[root].is_array_of_resources() {
            b.decorate(pointer, Decoration::NonUniform, &[]);
        }
        Ok(pointer)
    }
}

/// Joins the stores to one texel that follow each other, as those of a swizzle do, into one write.
#[derive(Default)]
pub(super) struct TexelStores {
    /// The stores that are not the last of such a run.
    continued: HashSet<Value>,
    /// What the current run has stored so far.
    waiting: Vec<(Channels, Value)>,
}

impl TexelStores {
    pub(super) fn find(body: &Body, addresses: &Addresses) -> Self {
        let dfg = &body.dfg;
        let texel_of = |inst: Value| {
            let Op::Store(Access { ordering: None, .. }) = dfg[inst].op else { return None };
            let address = addresses.get(dfg.operands(inst)[1])?;
            let Base::Root(root) = address.base else { return None };
            let texel = (root, address.selectors.element, address.selectors.coordinate?);
            (!dfg[inst].flags.contains(Flags::VOLATILE)).then_some(texel)
        };
        let is_unseen = |inst: Value| {
            dfg[inst].op.is_pure()
                || matches!(dfg[inst].op, Op::Debug(_))
                || addresses.contains(inst)
        };
        let mut stores = Self::default();
        // Each block ends in an instruction that is seen, and so ends any run.
        let mut previous = None;
        for inst in body.insts().filter(|&inst| !is_unseen(inst)) {
            let current = texel_of(inst).map(|texel| (inst, texel));
            if let Some(((earlier, its_texel), (_, texel))) = previous.zip(current)
                && its_texel == texel
            {
                stores.continued.insert(earlier);
            }
            previous = current;
        }
        stores
    }
}

/// Whether some stores leave none of a texel's channels as it was.
fn overwrite_all(stores: &[(Channels, Value)], image: Image) -> bool {
    let runs = || stores.iter().map(|store| &store.0).filter(|run| run.first.terms.is_empty());
    let is_stored = |channel: u32| {
        runs().any(|run| channel.wrapping_sub(run.first.constant as u32) < run.count)
    };
    // Clang stores a swizzle lane by lane. So a vector is the whole of a texel that has no format
    // to say otherwise.
    let is_whole = |run: &Channels| run.first.is_zero() && run.count > 1;
    (0..image.channels()).all(is_stored) || !image.has_format() && runs().any(is_whole)
}

/// A run of a texel's channels.
struct Channels {
    /// The number of the first, which may be known only at run time.
    first: Offset,
    count: u32,
    /// The bytes in each.
    size: u32,
}

impl Channels {
    /// The channels that an access covers. It must cover each of them wholly.
    fn covered_by(
        b: &mut Builder<'_>,
        image: Image,
        offset: &Offset,
        request: Request,
    ) -> Result<Self> {
        let size = b.types.size(image.channel) as u32;
        let texel_size = CHANNELS * size;
        let length = b.types.store_size(request.ty) as u32;
        let offset = offset.aligned(request.align.min(size), b);

        let end = u64::from(offset.constant as u32) + u64::from(length);
        let is_inside =
            length <= texel_size && (!offset.terms.is_empty() || end <= texel_size.into());
        let is_by_channels = offset.alignment(size) == size && length.is_multiple_of(size);
        if !request.ty.scalar().is_scalar() || !is_inside || !is_by_channels {
            return Err(misfit());
        }
        Ok(Self { first: offset.divided(size), count: length / size, size })
    }

    /// Their bytes in `texel`, as a `ty`.
    fn extract(&self, b: &mut Builder<'_>, texel: Value, ty: Type) -> Value {
        let mut fragments = Fragments::default();
        if self.count == CHANNELS {
            fragments.push(0, texel);
        } else {
            for channel in 0..self.count {
                let lane = b.evaluate(&self.first.plus(channel));
                let part = b.inst(Op::ExtractElement, b.ty(texel).scalar(), &[texel, lane]);
                fragments.push(channel * self.size, part);
            }
        }
        fragments.read(b, 0, ty)
    }

    /// `texel`, with the bytes of `value` in them.
    fn insert(&self, b: &mut Builder<'_>, mut texel: Value, value: Value) -> Value {
        let ty = b.ty(texel);
        let fragments = Fragments::of(b, value);
        if self.count == CHANNELS {
            return fragments.read(b, 0, ty);
        }
        for channel in 0..self.count {
            let part = fragments.read(b, channel * self.size, ty.scalar());
            let lane = b.evaluate(&self.first.plus(channel));
            texel = b.inst(Op::InsertElement, ty, &[texel, part, lane]);
        }
        texel
    }
}
