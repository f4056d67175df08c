//! Tells when followed files may have changed: at once where the system sends events, and in any
//! case by a survey every second or so.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::selection::{Found, Selection, folder_of};
use crate::Result;
use crate::source::Wait;

/// Network file systems send no events, and neither does a file that has been moved out of sight.
const SURVEY_INTERVAL: Duration = Duration::from_secs(1);
/// The same, where there are no events at all.
const BLIND_INTERVAL: Duration = Duration::from_millis(50);

/// Surveys that nothing asked for take at most one part in so many of the time; others, one in four.
const IDLE_SHARE: u32 = 1000;
const BUSY_SHARE: u32 = 4;

pub struct Watch {
    events: Option<Events>,
    /// By folder and name, the places of files in the last listing.
    places: HashMap<(FolderId, OsString), usize>,
    surveyed: Instant,
    cost: Duration,
    wants_survey: bool,
}

pub enum Cue {
    Survey,
    /// The files at these places of the last listing have been written.
    Written(BTreeSet<usize>),
    Wait(Wait),
}

type FolderId = i32;

impl Watch {
    pub fn new() -> Self {
        Self {
            events: Events::new(),
            places: HashMap::new(),
            surveyed: Instant::now(),
            cost: Duration::ZERO,
            wants_survey: false,
        }
    }

    /// Lists the files, and watches their folders and those where new ones may appear.
    pub fn survey(&mut self, selection: &Selection) -> Result<Vec<Found>> {
        let began = Instant::now();
        let listing = selection.list()?;
        (self.wants_survey, self.places) = (false, HashMap::new());
        if let Some(events) = &mut self.events {
            let mut folders = HashMap::new();
            let mut watch = |folder: PathBuf| {
                *(folders.entry(folder)).or_insert_with_key(|folder| events.watch(folder))
            };
            for root in selection.roots() {
                let fixed = &root[..root.find(['*', '?', '[']).unwrap_or(root.len())];
                let is_folder = Path::new(root).is_dir();
                watch(Path::new(".").join(if is_folder { root } else { folder_of(fixed) }));
            }
            for (place, file) in listing.iter().enumerate() {
                let mut path = Path::new(".").join(&file.name);
                if path.is_symlink() {
                    watch(Path::new(".").join(folder_of(&file.name)));
                    path = path.canonicalize().unwrap_or(path);
                }
                let name = path.file_name().unwrap_or_default().to_owned();
                path.pop();
                self.places
                    .extend(watch(path).map(|id| ((id, name), place)));
            }
            // What happened in a folder before it was watched is found by looking again.
            let watched: BTreeSet<_> = folders.into_values().flatten().collect();
            self.wants_survey = !watched.is_subset(&events.watched);
            events.watched = watched;
        }
        (self.surveyed, self.cost) = (Instant::now(), began.elapsed());
        Ok(listing)
    }

    pub fn cue(&mut self) -> Cue {
        let mut written = BTreeSet::new();
        if let Some(events) = &self.events {
            events.drain(|event| match event {
                Some(file) => written.extend(self.places.get(&file)),
                None => self.wants_survey = true,
            });
        }
        let interval = match (&self.events, self.wants_survey) {
            (_, true) => self.cost * BUSY_SHARE,
            (Some(_), _) => SURVEY_INTERVAL.max(self.cost * IDLE_SHARE),
            (None, _) => BLIND_INTERVAL.max(self.cost * BUSY_SHARE * BUSY_SHARE),
        };
        match interval.saturating_sub(self.surveyed.elapsed()) {
            Duration::ZERO => Cue::Survey,
            _ if !written.is_empty() => Cue::Written(written),
            timeout => Cue::Wait(Wait {
                descriptor: self.events.as_ref().map(|it| it.descriptor.clone()),
                timeout: Some(timeout),
            }),
        }
    }
}

struct Events {
    descriptor: Arc<OwnedFd>,
    watched: BTreeSet<FolderId>,
}

#[cfg(target_os = "linux")]
impl Events {
    fn new() -> Option<Self> {
        use rustix::fs::inotify::{CreateFlags, init};
        Some(Self {
            descriptor: Arc::new(init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?),
            watched: BTreeSet::new(),
        })
    }

    fn watch(&self, folder: &Path) -> Option<FolderId> {
        use rustix::fs::inotify::{WatchFlags as Flags, add_watch};
        let changes = Flags::MODIFY | Flags::CREATE | Flags::DELETE | Flags::MOVE | Flags::ATTRIB;
        add_watch(&self.descriptor, folder, changes).ok()
    }

    /// Gives `note` each file that has been written, and `None` for any other event.
    fn drain(&self, mut note: impl FnMut(Option<(FolderId, OsString)>)) {
        use rustix::fs::inotify::{ReadFlags, Reader};
        use std::os::unix::ffi::OsStringExt;
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let mut events = Reader::new(&self.descriptor, &mut buffer);
        // One buffer at a time, so that a busy writer cannot keep this from returning.
        while let Ok(event) = events.next() {
            let name = event
                .file_name()
                .filter(|_| event.events() == ReadFlags::MODIFY);
            note(name.map(|name| (event.wd(), OsString::from_vec(name.to_bytes().into()))));
            if events.is_buffer_empty() {
                break;
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Events {
    fn new() -> Option<Self> {
        None
    }

    fn watch(&self, _: &Path) -> Option<FolderId> {
        None
    }

    fn drain(&self, _: impl FnMut(Option<(FolderId, OsString)>)) {}
}
