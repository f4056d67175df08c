//! The commits that one subscription has yet to see. Giving it one never waits.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use super::Commit;

/// A subscription whose query is this far behind has no hope of catching up.
const MOST_BYTES: usize = 128 << 20;

pub struct Inbox {
    tables: Vec<usize>,
    /// It is told the time even when nothing has changed.
    pub is_clocked: bool,
    news: Mutex<News>,
    bell: Notify,
}

#[derive(Default)]
pub struct News {
    pub commits: Vec<Arc<Commit>>,
    /// Every later commit is after this.
    pub time: i64,
    pub bytes: usize,
    pub has_overflowed: bool,
}

impl Inbox {
    pub fn new(tables: Vec<usize>, is_clocked: bool) -> Self {
        Self {
            tables,
            is_clocked,
            news: Mutex::default(),
            bell: Notify::new(),
        }
    }

    pub(super) fn deliver(&self, commits: &[Arc<Commit>], time: i64, is_tick: bool) {
        let mut news = self.news();
        let known = news.commits.len();
        news.has_overflowed |= news.bytes > MOST_BYTES;
        news.time = time;
        for commit in commits.iter().filter(|it| self.tables.contains(&it.table)) {
            news.bytes += commit.footprint;
            news.commits.push(commit.clone());
        }
        let has_news = news.commits.len() > known || is_tick && self.is_clocked;
        if news.has_overflowed {
            news.commits = Vec::new();
        }
        drop(news);
        if has_news {
            self.bell.notify_one();
        }
    }

    /// Waits for news. Nothing is lost if the wait is cancelled.
    pub async fn take(&self) -> News {
        self.bell.notified().await;
        let mut news = self.news();
        let time = news.time;
        std::mem::replace(
            &mut news,
            News {
                time,
                ..News::default()
            },
        )
    }

    fn news(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
