//! One source of a run: its blocks, and what can be promised of the times in those to come.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use weir_ir::SourceId;
use weir_ir::program::{End, Input as PipelineInput, PipelineId};

use super::code::Code;
use super::pace::{DEFAULT_LATENESS, Newest, Now, Pace};
use super::scout::Forecast;
use crate::operator::{END, horizon};
use crate::source::{Block, Input, Next, Reader, Slot};
use crate::time::interval;
use crate::{Error, Result};

/// How often the watermark of a silent live source moves.
const TICK: Duration = Duration::from_millis(100);

pub struct Supply {
    pub id: SourceId,
    scans: Vec<Scan>,
    reader: Reader,
    mode: Mode,
    /// Set if the user has chosen to wait for late rows, and to have no corrections.
    lateness: Option<i64>,
    phase: Phase,
}

struct Scan {
    pipeline: PipelineId,
    has_clock: bool,
    /// Its operator is told the last row's time before the end. Groups are spared that, as they
    /// would close windows twice, unless it decides how many empty windows there are.
    stops_clock: bool,
    forecast: Option<Forecast>,
    watermark: i64,
}

enum Mode {
    /// Files, which are kept here until they have been scouted.
    Finite(Option<Vec<Input>>),
    /// A pipe that is read as a file, for now.
    Unproven(Pace),
    Live(Pace),
    /// The time is what the host last said, and no clock is read.
    Hosted {
        time: Option<i64>,
        is_hurried: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Reading,
    /// All is read. The operators are still to be told the last row's time, and then the end.
    Read,
    Timed,
    Ended,
}

/// What a step does before it visits the operators.
#[derive(Default)]
pub struct Work {
    pub block: Option<(SourceId, Block)>,
    pub promises: Vec<Promise>,
    /// The source has just proved live.
    pub hurries: Option<SourceId>,
}

/// What a step knows of one scan's times.
pub struct Promise {
    pub scan: PipelineId,
    /// For the rows of this step.
    pub horizon: i64,
    /// For the rows after it.
    pub watermark: i64,
}

pub enum Offer {
    Work(Work),
    /// Nothing has arrived. Ask again when the descriptor is readable, or after so long.
    Idle(Option<Arc<OwnedFd>>, Option<Duration>),
    /// Ask again once every step so far has committed.
    Unsettled,
}

/// What the run knows that a source does not.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub is_settled: bool,
    /// The operators that wait for a watermark hold too much to wait any longer.
    pub is_overfull: bool,
}

impl Supply {
    /// `None` if nothing scans the source.
    pub fn new(code: &Code<'_>, id: SourceId, inputs: Vec<Input>) -> Result<Option<Self>> {
        let mode = match inputs.iter().map(Input::again).collect() {
            None => Mode::Unproven(Pace::new(Now::read())),
            files => Mode::Finite(files),
        };
        let reader = Reader::new(&code.program.sources[id.index()], inputs);
        Self::with_mode(code, id, reader, mode)
    }

    pub fn hosted(code: &Code<'_>, id: SourceId, reader: Reader) -> Result<Option<Self>> {
        let mode = Mode::Hosted {
            time: None,
            is_hurried: false,
        };
        Self::with_mode(code, id, reader, mode)
    }

    fn with_mode(
        code: &Code<'_>,
        id: SourceId,
        reader: Reader,
        mode: Mode,
    ) -> Result<Option<Self>> {
        let source = &code.program.sources[id.index()];
        let scan = |pipeline| {
            let has_clock = code.program.pipeline(pipeline).has_clock();
            Scan {
                pipeline,
                has_clock,
                stops_clock: has_clock
                    && (matches!(code.program.pipeline(pipeline).end, End::Rows { .. })
                        || code.program.shows_empty_windows(pipeline)),
                forecast: None,
                watermark: i64::MIN,
            }
        };
        let scans: Vec<_> = code.program.scans_of(id).map(scan).collect();
        // Unless the rows move the watermark, only an operator that takes rows is told their latest time.
        let is_paced = matches!(mode, Mode::Unproven(_));
        for scan in scans.iter().filter(|scan| !is_paced && !scan.stops_clock) {
            code.note_newest(scan.pipeline, Newest::UNTRACKED);
        }
        let lateness = source.options.iter().find(|option| option.0 == "lateness");
        Ok((!scans.is_empty()).then_some(Self {
            id,
            scans,
            mode,
            lateness: lateness
                .map(|option| parse_lateness(&option.1))
                .transpose()?,
            reader,
            phase: Phase::Reading,
        }))
    }

    pub fn has_ended(&self) -> bool {
        self.phase == Phase::Ended
    }

    /// Whether the lookups that its rows will meet have all been loaded.
    pub fn is_ready(&self, code: &Code<'_>) -> bool {
        code.can_scan(self.id)
    }

    /// Sources are read in order of this, so that no operator waits long for the one behind.
    pub fn progress(&self) -> (i64, SourceId) {
        let clocks = self.scans.iter().filter(|scan| scan.has_clock);
        (
            clocks.map(|scan| scan.watermark).min().unwrap_or(i64::MIN),
            self.id,
        )
    }

    /// Gives each clock over files a watermark from now on.
    pub fn scout(&mut self, code: &Code<'_>) -> Result<()> {
        let Mode::Finite(files) = &mut self.mode else {
            return Ok(());
        };
        let Some(files) = files.take() else {
            return Ok(());
        };
        for scan in &mut self.scans {
            if let PipelineInput::Source {
                scout: Some(scout), ..
            } = code.program.pipeline(scan.pipeline).input
            {
                let files = files.iter().filter_map(Input::again).collect();
                scan.forecast = Some(Forecast::make(code, self.id, scout, files)?);
            }
        }
        Ok(())
    }

    pub fn offer(
        &mut self,
        code: &Code<'_>,
        slot: &mut Slot<'_>,
        circumstances: Circumstances,
    ) -> Result<Offer> {
        if circumstances.is_overfull
            && let Some(work) = self.go_live(code)
        {
            return Ok(Offer::Work(work));
        }
        let next = if self.phase == Phase::Reading && !code.is_stopped() {
            self.reader.next(slot)?
        } else {
            Next::End
        };
        Ok(match next {
            Next::Block(block) => {
                let promises = self.promises(code, Some(block.number));
                if let Mode::Unproven(pace) | Mode::Live(pace) = &mut self.mode {
                    pace.note_data(Now::read());
                }
                Offer::Work(Work {
                    block: Some((self.id, block)),
                    promises,
                    hurries: None,
                })
            }
            Next::Idle(descriptor) if matches!(self.mode, Mode::Hosted { .. }) => {
                Offer::Idle(descriptor, None)
            }
            Next::Idle(descriptor) => self.idle(code, descriptor),
            Next::End => self.end(code, circumstances.is_settled),
        })
    }

    /// Takes the host's word that time has come so far. Gives a step, if that is news to an operator.
    pub fn advance(&mut self, code: &Code<'_>, to: i64) -> Option<Work> {
        let Mode::Hosted { time, .. } = &mut self.mode else {
            return None;
        };
        if *time >= Some(to) {
            return None;
        }
        *time = Some(to);
        let promises = self.promises(code, None);
        (!promises.is_empty() && self.is_ready(code)).then(|| Work {
            promises,
            ..Work::default()
        })
    }

    /// Takes the host's word that the source is live.
    pub fn hurry(&mut self) -> Option<Work> {
        let Mode::Hosted { is_hurried, .. } = &mut self.mode else {
            return None;
        };
        let is_news = self.lateness.is_none() && !std::mem::replace(is_hurried, true);
        is_news.then(|| Work {
            hurries: Some(self.id),
            ..Work::default()
        })
    }

    fn idle(&mut self, code: &Code<'_>, descriptor: Option<Arc<OwnedFd>>) -> Offer {
        let (now, clock) = (Now::read(), self.scans.iter().find(|scan| scan.has_clock));
        let newest = clock.map(|scan| code.newest(scan.pipeline));
        match (&mut self.mode, newest) {
            (Mode::Unproven(pace), _) => match pace.proves_live(newest.unwrap_or_default(), now) {
                true => Offer::Work(self.go_live(code).unwrap_or_default()),
                false => Offer::Idle(descriptor, Some(pace.patience(now))),
            },
            (Mode::Live(_), Some(_)) => {
                // Silence moves the watermark all the time, and it is passed on at each tick.
                let least = TICK.as_nanos() as i64 / 2;
                let has_moved = |scan: &Scan| {
                    self.watermark(code, scan, None) >= Some(scan.watermark.saturating_add(least))
                };
                match self.scans.iter().any(has_moved) {
                    true => Offer::Work(Work {
                        promises: self.promises(code, None),
                        ..Work::default()
                    }),
                    false => Offer::Idle(descriptor, Some(TICK)),
                }
            }
            _ => Offer::Idle(descriptor, None),
        }
    }

    fn go_live(&mut self, code: &Code<'_>) -> Option<Work> {
        let Mode::Unproven(pace) = self.mode else {
            return None;
        };
        self.mode = Mode::Live(pace);
        Some(Work {
            block: None,
            promises: self.promises(code, None),
            hurries: self.lateness.is_none().then_some(self.id),
        })
    }

    fn end(&mut self, code: &Code<'_>, is_settled: bool) -> Offer {
        self.phase = match self.phase {
            _ if !self.scans.iter().any(|scan| scan.stops_clock) => Phase::Ended,
            phase if !is_settled => {
                self.phase = if phase == Phase::Reading {
                    Phase::Read
                } else {
                    phase
                };
                return Offer::Unsettled;
            }
            Phase::Reading | Phase::Read => Phase::Timed,
            Phase::Timed | Phase::Ended => Phase::Ended,
        };
        let promise = |scan: &Scan| {
            let last = match self.phase {
                Phase::Ended => END,
                _ if scan.stops_clock => code.newest(scan.pipeline).first.min(END - 1),
                _ => i64::MIN,
            };
            Promise {
                scan: scan.pipeline,
                horizon: i64::MIN,
                watermark: last.max(scan.watermark),
            }
        };
        Offer::Work(Work {
            promises: self.scans.iter().map(promise).collect(),
            ..Work::default()
        })
    }

    /// What can be said of a scan's rows after `block`, or after all that has been read.
    fn watermark(&self, code: &Code<'_>, scan: &Scan, block: Option<u64>) -> Option<i64> {
        match &self.mode {
            Mode::Live(pace) => {
                let time = pace.event_time(code.newest(scan.pipeline), Now::read())?;
                Some(
                    time.saturating_sub(self.lateness.unwrap_or(DEFAULT_LATENESS))
                        .min(END - 1),
                )
            }
            Mode::Hosted { time, .. } => {
                let time = time.filter(|_| scan.has_clock)?;
                Some(time.saturating_sub(self.lateness.unwrap_or(0)).min(END - 1))
            }
            _ => scan.forecast.as_ref()?.after(block?),
        }
    }

    pub fn promises(&mut self, code: &Code<'_>, block: Option<u64>) -> Vec<Promise> {
        let is_hurried = matches!(
            self.mode,
            Mode::Live(_)
                | Mode::Hosted {
                    is_hurried: true,
                    ..
                }
        ) && self.lateness.is_none();
        let mut promises = Vec::new();
        for index in 0..self.scans.len() {
            let Some(watermark) = self.watermark(code, &self.scans[index], block) else {
                continue;
            };
            let scan = &mut self.scans[index];
            let horizon = horizon(code.program, scan.pipeline, scan.watermark, is_hurried);
            scan.watermark = scan.watermark.max(watermark);
            promises.push(Promise {
                scan: scan.pipeline,
                horizon,
                watermark: scan.watermark,
            });
        }
        promises
    }
}

fn parse_lateness(text: &str) -> Result<i64> {
    let length = interval::parse(text).filter(|length| length.months == 0 && length.nanos >= 0);
    let complaint = || {
        Error::Usage(format!(
            "a lateness is a length of time, such as 30s, and not `{text}`"
        ))
    };
    length.map(|length| length.nanos).ok_or_else(complaint)
}
