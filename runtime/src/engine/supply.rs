//! One source of a run: its blocks, and what can be promised of the times in those to come.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use weir_ir::SourceId;
use weir_ir::program::{End, Input as PipelineInput, PipelineId};

use super::code::Code;
use super::pace::{DEFAULT_LATENESS, Newest, Now, Pace};
use super::scout::Forecast;
use crate::operator::{END, horizon};
use crate::source::{Block, Input, Next, Reader, Selection, Slot, Tracker, Wait};
use crate::time::interval;
use crate::{Error, Result};

/// How often the watermark of a silent live source moves.
const TICK: Duration = Duration::from_millis(100);

pub struct Supply {
    pub id: SourceId,
    scans: Vec<Scan>,
    pub reader: Reader,
    /// A second reading of its files, until they have been scouted.
    unscouted: Option<Reader>,
    mode: Mode,
    /// Its end is a pause, from which another run will go on.
    pauses: bool,
    /// It has been live, in this run or an earlier one, so its operators take late rows.
    is_hurried: bool,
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

pub enum Mode {
    Finite,
    /// What was there at the start, of input that goes on. It is read as a file is.
    Backlog,
    /// The backlog of a topic, which cannot be scouted, and may be slow to arrive.
    Topic,
    /// A pipe that is read as a file, for now.
    Unproven(Pace),
    Live(Pace),
    /// The time is what the host last said, and no clock is read.
    Hosted(Option<i64>),
}

/// What a checkpoint holds of a source's time.
#[derive(Serialize, Deserialize)]
pub struct Standing {
    /// By scan.
    watermarks: Vec<i64>,
    is_hurried: bool,
    host_time: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Reading,
    /// It goes live once the other sources have caught up too. If it `is_spent`, it then pauses.
    CaughtUp {
        is_spent: bool,
    },
    Paused,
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
#[derive(Clone, Copy)]
pub struct Promise {
    pub scan: PipelineId,
    /// For the rows of this step.
    pub horizon: i64,
    /// For the rows after it.
    pub watermark: i64,
}

pub enum Offer {
    Work(Work),
    /// Nothing has arrived.
    Idle(Wait),
    /// The same, but its backlog is still to come.
    Behind(Wait),
    /// Its backlog has been read, and it waits to be told to [catch up](Supply::catch_up).
    CaughtUp,
    Paused,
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
    /// `None` if nothing scans the source. A run that keeps state gives the `place` to go on from.
    pub fn new(
        code: &Code<'_>,
        id: SourceId,
        mut inputs: Vec<Input>,
        place: Option<&[u8]>,
    ) -> Result<Option<Self>> {
        let (program, follows) = (code.program, code.settings.follows);
        let source = &program.sources[id.index()];
        // An endless topic goes on as a resumed source does.
        let is_endless = inputs.iter().any(Input::is_endless);
        let goes_on = Self::goes_on(code, id, place.or(is_endless.then_some(&[])))?;
        let (reader, mode) = match Selection::of(&inputs).filter(|_| goes_on) {
            Some(files) => {
                let tracker = Tracker::new(source, files, follows, place.unwrap_or_default())?;
                (Reader::of(tracker), Mode::Backlog)
            }
            None if let Some(mut topic) = inputs.first_mut().and_then(|it| it.topic.take()) => {
                topic.ends_when_caught_up = program.is_lookup_source(id);
                topic.resume(place.unwrap_or_default())?;
                (Reader::of(*topic), Mode::Topic)
            }
            None if inputs.iter().all(|it| it.size().is_some()) => {
                (Reader::new(source, inputs), Mode::Finite)
            }
            None if goes_on && inputs.iter().any(|it| it.size().is_some()) => {
                return Err(Error::Usage(format!(
                    "`{}` has both files and a pipe, so it can be neither followed nor resumed",
                    source.name
                )));
            }
            None => {
                let pace = Pace::new(Now::read());
                (Reader::new(source, inputs), Mode::Unproven(pace))
            }
        };
        Self::with_mode(code, id, reader, mode, goes_on && place.is_some())
    }

    /// Whether the source is followed or resumed, which a lookup never is.
    pub fn goes_on(code: &Code<'_>, id: SourceId, place: Option<&[u8]>) -> Result<bool> {
        let (program, goes_on) = (code.program, code.settings.follows || place.is_some());
        let is_lookup = program.is_lookup_source(id);
        if goes_on && is_lookup && !program.scans_of(id).all(|it| program.loads_lookup(it)) {
            return Err(Error::Usage(format!(
                "`{}` is both a lookup, which is read whole, and input that goes on; \
                 declare it twice, under two names",
                program.sources[id.index()].name
            )));
        }
        Ok(goes_on && !is_lookup)
    }

    pub fn hosted(code: &Code<'_>, id: SourceId, reader: Reader) -> Result<Option<Self>> {
        Self::with_mode(code, id, reader, Mode::Hosted(None), false)
    }

    pub fn with_mode(
        code: &Code<'_>,
        id: SourceId,
        reader: Reader,
        mode: Mode,
        pauses: bool,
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
        let is_paced = pauses || matches!(mode, Mode::Unproven(_) | Mode::Backlog | Mode::Topic);
        for scan in scans.iter().filter(|scan| !is_paced && !scan.stops_clock) {
            code.note_newest(scan.pipeline, Newest::UNTRACKED);
        }
        let lateness = source.options.iter().find(|option| option.0 == "lateness");
        let has_clock = scans.iter().any(|scan| scan.has_clock);
        let is_scouted = has_clock && matches!(mode, Mode::Finite | Mode::Backlog);
        Ok((!scans.is_empty()).then_some(Self {
            id,
            scans,
            unscouted: is_scouted.then(|| reader.again()).flatten(),
            mode,
            pauses,
            is_hurried: false,
            lateness: lateness
                .map(|option| parse_lateness(&option.1))
                .transpose()?,
            reader,
            phase: Phase::Reading,
        }))
    }

    pub fn standing(&self) -> Standing {
        Standing {
            watermarks: self.scans.iter().map(|scan| scan.watermark).collect(),
            is_hurried: self.is_hurried,
            host_time: match self.mode {
                Mode::Hosted(time) => time,
                _ => None,
            },
        }
    }

    /// With no `standing`, it had ended.
    pub fn resume(&mut self, standing: Option<&Standing>) {
        let Some(standing) = standing else {
            self.phase = Phase::Ended;
            return;
        };
        for (scan, watermark) in std::iter::zip(&mut self.scans, &standing.watermarks) {
            scan.watermark = *watermark.min(&(END - 1));
        }
        self.is_hurried = standing.is_hurried;
        if let Mode::Hosted(time) = &mut self.mode {
            *time = standing.host_time;
        }
    }

    /// Takes back what it has promised beyond these watermarks, which are by scan.
    pub fn fall_back(&mut self, watermarks: impl Iterator<Item = i64>) {
        for (scan, watermark) in std::iter::zip(&mut self.scans, watermarks) {
            scan.watermark = watermark.min(scan.watermark);
        }
    }

    pub fn is_paused(&self) -> bool {
        self.phase == Phase::Paused
    }

    /// Turns a pause into the end.
    pub fn conclude(&mut self) {
        if self.is_paused() {
            self.phase = Phase::Read;
        }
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
        let Some(files) = self.unscouted.take() else {
            return Ok(());
        };
        for scan in &mut self.scans {
            if let PipelineInput::Source {
                scout: Some(scout), ..
            } = code.program.pipeline(scan.pipeline).input
                && let Some(files) = files.again()
            {
                scan.forecast = Some(Forecast::make(code, scout, files)?);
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
        match (circumstances.is_overfull, &self.mode) {
            (true, Mode::Unproven(pace)) => return Ok(Offer::Work(self.go_live(code, *pace))),
            (true, Mode::Topic) => {
                return Ok(Offer::Work(self.go_live(code, Pace::of_files(Now::read()))));
            }
            _ => {}
        }
        let next = match self.phase {
            Phase::CaughtUp { .. } => return Ok(Offer::CaughtUp),
            Phase::Paused => return Ok(Offer::Paused),
            Phase::Reading if !code.is_stopped() => self.reader.next(slot)?,
            // In a backlog, the rest of the record is there for the next run.
            Phase::Reading if matches!(self.mode, Mode::Backlog) => Next::End,
            Phase::Reading => self.reader.settle().map_or(Next::End, Next::Block),
            _ => Next::End,
        };
        Ok(match next {
            Next::Block(block) => {
                let promises = self.promises(code, Some(block.number));
                self.note_data();
                Offer::Work(Work {
                    block: Some((self.id, block)),
                    promises,
                    hurries: None,
                })
            }
            Next::Idle(wait) => self.idle(code, wait),
            Next::End if self.pauses && self.phase == Phase::Reading => {
                // A run that is cut short says nothing of time, so the next gives what it would have.
                self.phase = match code.is_stopped() {
                    true => Phase::Paused,
                    false => Phase::CaughtUp { is_spent: true },
                };
                Offer::Work(Work::default())
            }
            Next::End => self.end(code, circumstances.is_settled),
        })
    }

    /// Notes that its input has not been silent.
    pub fn note_data(&mut self) {
        if let Mode::Unproven(pace) | Mode::Live(pace) = &mut self.mode {
            pace.note_data(Now::read());
        }
    }

    /// Makes it live after its backlog. Every step so far has committed.
    pub fn catch_up(&mut self, code: &Code<'_>) -> Work {
        self.phase = match self.phase {
            Phase::CaughtUp { is_spent: true } => Phase::Paused,
            _ => Phase::Reading,
        };
        self.unscouted = None;
        self.go_live(code, Pace::of_files(Now::read()))
    }

    /// Takes the host's word that time has come so far. Gives a step, if that is news to an operator.
    pub fn advance(&mut self, code: &Code<'_>, to: i64) -> Option<Work> {
        let Mode::Hosted(time) = &mut self.mode else {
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
        let is_news = self.lateness.is_none() && !std::mem::replace(&mut self.is_hurried, true);
        is_news.then(|| Work {
            hurries: Some(self.id),
            ..Work::default()
        })
    }

    fn idle(&mut self, code: &Code<'_>, wait: Wait) -> Offer {
        match self.mode {
            Mode::Hosted(_) => return Offer::Idle(wait),
            Mode::Topic if self.reader.is_behind() => return Offer::Behind(wait),
            Mode::Backlog | Mode::Topic => {
                self.phase = Phase::CaughtUp { is_spent: false };
                return Offer::CaughtUp;
            }
            _ => {}
        }
        let (now, clock) = (Now::read(), self.scans.iter().find(|scan| scan.has_clock));
        let newest = clock.map(|scan| code.newest(scan.pipeline));
        match (&mut self.mode, newest) {
            (Mode::Unproven(pace), _) => match pace.proves_live(newest.unwrap_or_default(), now) {
                true => {
                    let pace = *pace;
                    Offer::Work(self.go_live(code, pace))
                }
                false => Offer::Idle(wait.at_most(Some(pace.patience(now)))),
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
                    false => Offer::Idle(wait.at_most(Some(TICK))),
                }
            }
            _ => Offer::Idle(wait),
        }
    }

    fn go_live(&mut self, code: &Code<'_>, pace: Pace) -> Work {
        self.mode = Mode::Live(pace);
        self.is_hurried = self.lateness.is_none();
        Work {
            block: None,
            promises: self.promises(code, None),
            hurries: self.is_hurried.then_some(self.id),
        }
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
            Phase::Timed | Phase::Ended => Phase::Ended,
            _ => Phase::Timed,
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
                let now = Now::read();
                let time = pace.event_time(code.newest(scan.pipeline), now)?;
                let time = self.reader.hold_back(time, scan.pipeline, now.instant)?;
                Some(
                    time.saturating_sub(self.lateness.unwrap_or(DEFAULT_LATENESS))
                        .min(END - 1),
                )
            }
            Mode::Hosted(time) => {
                let time = time.filter(|_| scan.has_clock)?;
                Some(time.saturating_sub(self.lateness.unwrap_or(0)).min(END - 1))
            }
            // More is to come than the scout has seen.
            Mode::Backlog => {
                let forecast = scan
                    .forecast
                    .as_ref()
                    .filter(|_| !self.reader.has_strayed());
                let time = forecast?.after(block?)?;
                Some(time.saturating_sub(self.lateness.unwrap_or(DEFAULT_LATENESS)))
            }
            _ => scan.forecast.as_ref()?.after(block?),
        }
    }

    pub fn promises(&mut self, code: &Code<'_>, block: Option<u64>) -> Vec<Promise> {
        let mut promises = Vec::new();
        for index in 0..self.scans.len() {
            let watermark = self.watermark(code, &self.scans[index], block);
            let scan = &mut self.scans[index];
            // What was promised before still decides which rows are late.
            let Some(watermark) = watermark.or((scan.watermark > i64::MIN).then_some(i64::MIN))
            else {
                continue;
            };
            let horizon = horizon(code.program, scan.pipeline, scan.watermark, self.is_hurried);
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
