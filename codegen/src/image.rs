//! Compiles every kernel of a program beforehand, to be kept.

use weir_ir::program::Program;
use weir_runtime::Result;
use weir_runtime::image::{Image, Learned, Scan};
use weir_runtime::kernel::Request;

use crate::aggregate::Accumulators;
use crate::kernel::{Cpu, Target};

pub fn build_image(program: Program, layouts: Vec<Learned>, cpu: Cpu) -> Result<Image> {
    let target = Target::new(cpu)?;
    let compile = |request: Request<'_>| target.compile(&program, request);
    let scan = |learned: Learned| {
        Ok(Scan {
            code: compile(Request::Scan(learned.pipeline, &learned.layout))?,
            pipeline: learned.pipeline,
            signature: learned.signature,
            marks: learned.layout.marks,
        })
    };
    let (requests, operators) = (Request::all(&program).into_iter(), program.operators.iter());
    Ok(Image {
        features: target.features(),
        kernels: requests.map(compile).collect::<Result<_>>()?,
        states: operators.map(|it| Accumulators::new(it).layout).collect(),
        scans: layouts.into_iter().map(scan).collect::<Result<_>>()?,
        program,
    })
}
