//! `EXPLAIN`: each form that a query takes on its way to machine code.

use std::sync::Arc;

use weir_codegen::Jit;
use weir_ir::layout::Layout;
use weir_ir::program::{End, Input, PipelineId, Program};
use weir_ir::{Field, Plan};
use weir_runtime::Result;
use weir_runtime::kernel::Request;
use weir_runtime::source::Sample;

pub fn text(plan: &Plan, program: &Program, samples: &[Arc<Sample>], jit: &Jit) -> Result<String> {
    let mut outline = vec![
        section("Plan", &plan.to_string()),
        section("Pipelines", &program.to_string()),
    ];
    let mut code = Vec::new();
    for id in program.pipeline_ids() {
        let pipeline = program.pipeline(id);
        let layout = match pipeline.input {
            _ if pipeline.end == End::Nothing => continue,
            Input::Source { source, .. } => {
                let sample = &samples[source.index()];
                let layout = sample.layout(pipeline.fields());
                outline.push(layout_section(id, pipeline.fields(), sample, &layout));
                layout
            }
            _ if pipeline.changes_nothing() => continue,
            _ => None,
        };
        let (request, what) = match &layout {
            Some(layout) => (Request::Scan(id, layout), ", fused with its layout"),
            None => (Request::Rows(id), ""),
        };
        let listing = jit.listing(request)?;
        let title = format!("Code of pipeline {}{what} ({} bytes)", id.0, listing.bytes);
        code.push(section(&title, &listing.assembly));
    }
    Ok([outline, code].concat().join("\n"))
}

fn layout_section(
    pipeline: PipelineId,
    fields: &[Field],
    sample: &Sample,
    layout: &Option<Layout>,
) -> String {
    let formats = sample.formats().join(", ");
    let title = format!("Layout of pipeline {} ({formats})", pipeline.0);
    let Some(layout) = layout else {
        return section(&title, "none: records go to the general decoder");
    };
    let slots = fields.iter().enumerate().map(|(slot, field)| match field {
        Field::Value { path, .. } => format!("${slot} is {}\n", path.join(".")),
        Field::Rest { .. } => format!("${slot} is the keys that the sample lacked\n"),
        Field::File => format!("${slot} is _file\n"),
        Field::Message(field) => format!("${slot} is {}\n", field.name()),
        Field::Line => format!("${slot} is _line\n"),
    });
    section(&title, &format!("{}{layout}", slots.collect::<String>()))
}

fn section(title: &str, body: &str) -> String {
    let lines = body.lines().filter(|line| !line.is_empty());
    let body: String = lines.flat_map(|line| ["  ", line, "\n"]).collect();
    format!("{title}\n{body}")
}
