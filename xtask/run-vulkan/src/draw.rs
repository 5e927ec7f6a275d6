//! One draw with every entry point of a module, into a square of RGBA bytes.

use std::ffi::CString;

use anyhow::{Context, Result, bail};
use ash::vk::{self, ShaderStageFlags as Stage};
use run_kernel::{Buffer, Device, Dispatch};

use crate::device::{self, FORMAT, SIDE};

/// The vertices, as the `float2` input at location 0: a clockwise triangle over the whole target.
const CORNERS: [[f32; 2]; 3] = [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]];

/// By the names that the reflection gives them.
const STAGES: [(&str, Stage); 7] = [
    ("vertex", Stage::VERTEX),
    ("tessellation_control", Stage::TESSELLATION_CONTROL),
    ("tessellation_evaluation", Stage::TESSELLATION_EVALUATION),
    ("geometry", Stage::GEOMETRY),
    ("task", Stage::TASK_EXT),
    ("mesh", Stage::MESH_EXT),
    ("fragment", Stage::FRAGMENT),
];

/// The entry point of each stage.
pub(crate) struct Pipeline(Vec<(Stage, CString)>);

impl Pipeline {
    /// From arguments such as `vertex=main`.
    pub(crate) fn parse(arguments: &[String]) -> Result<Self> {
        let entry = |argument: &String| {
            let Some((stage, name)) = argument.split_once('=') else {
                bail!("`{argument}` is not STAGE=ENTRY")
            };
            let row = STAGES.iter().find(|row| row.0 == stage);
            Ok((
                row.with_context(|| format!("a draw has no {stage} stage"))?.1,
                CString::new(name)?,
            ))
        };
        arguments.iter().map(entry).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn has(&self, stage: Stage) -> bool {
        self.0.iter().any(|entry| entry.0 == stage)
    }

    /// Draws the triangle, or one group of tasks, over zeros. `out` gets the pixels, row by row.
    pub(crate) fn draw(
        &self,
        device: &Device,
        code: &[u32],
        resources: &Dispatch,
        out: &Buffer,
    ) -> Result<()> {
        let raw = &device.raw;
        let (layout, sets) = resources.bind(raw, Stage::ALL)?;
        let pipeline = self.build(raw, code, layout)?;
        let corners: Vec<u8> =
            CORNERS.as_flattened().iter().flat_map(|x| x.to_ne_bytes()).collect();
        let corners = device.buffer(&corners)?;
        let (image, view) = device::target(device)?;
        let attachments = [vk::RenderingAttachmentInfo::default()
            .image_view(view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .store_op(vk::AttachmentStoreOp::STORE)];
        let rendering = vk::RenderingInfo::default().render_area(whole_target()).layer_count(1);
        let point = vk::PipelineBindPoint::GRAPHICS;
        // SAFETY: the objects are never destroyed. A faulty module can harm only this process.
        device.submit(|commands| unsafe {
            raw.cmd_begin_rendering(commands, &rendering.color_attachments(&attachments));
            raw.cmd_bind_pipeline(commands, point, pipeline);
            raw.cmd_bind_descriptor_sets(commands, point, layout, 0, &sets, &[]);
            raw.cmd_push_constants(commands, layout, Stage::ALL, 0, &resources.push_constants);
            if self.has(Stage::MESH_EXT) {
                let meshes = ash::ext::mesh_shader::Device::new(&device.adapter.instance, raw);
                meshes.cmd_draw_mesh_tasks(commands, 1, 1, 1);
            } else {
                raw.cmd_bind_vertex_buffers(commands, 0, &[corners.handle], &[0]);
                raw.cmd_draw(commands, CORNERS.len() as u32, 1, 0, 0);
            }
            raw.cmd_end_rendering(commands);
        })?;

        let colour = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        let copy = vk::BufferImageCopy::default()
            .image_subresource(colour.layer_count(1))
            .image_extent(whole_target().extent.into());
        // SAFETY: `out` has room for the pixels.
        device.submit(|commands| unsafe {
            let layout = vk::ImageLayout::GENERAL;
            raw.cmd_copy_image_to_buffer(commands, image, layout, out.handle, &[copy]);
        })?;
        Ok(())
    }

    fn build(
        &self,
        device: &ash::Device,
        code: &[u32],
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let module = vk::ShaderModuleCreateInfo::default().code(code);
        // SAFETY: the structure outlives the call.
        let module = unsafe { device.create_shader_module(&module, None) }?;
        let stage = vk::PipelineShaderStageCreateInfo::default().module(module);
        let stages: Vec<_> =
            self.0.iter().map(|(own, name)| stage.stage(*own).name(name)).collect();

        let buffers = [vk::VertexInputBindingDescription::default().stride(8)];
        let inputs =
            [vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32_SFLOAT)];
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&inputs);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(
            if self.has(Stage::TESSELLATION_CONTROL) {
                vk::PrimitiveTopology::PATCH_LIST
            } else {
                vk::PrimitiveTopology::TRIANGLE_LIST
            },
        );
        let patches = vk::PipelineTessellationStateCreateInfo::default()
            .patch_control_points(CORNERS.len() as u32);

        let viewports =
            [vk::Viewport::default().width(SIDE as f32).height(SIDE as f32).max_depth(1.0)];
        let scissors = [whole_target()];
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .front_face(vk::FrontFace::CLOCKWISE)
            .line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let targets = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        let mut formats =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);

        let info = vk::GraphicsPipelineCreateInfo::default()
            .layout(layout)
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .tessellation_state(&patches)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&samples)
            .color_blend_state(&blending)
            .push_next(&mut formats);
        // SAFETY: each structure outlives the call.
        let built =
            unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(built.map_err(|failure| failure.1).context("the driver cannot build the pipeline")?[0])
    }
}

fn whole_target() -> vk::Rect2D {
    vk::Extent2D { width: SIDE, height: SIDE }.into()
}
