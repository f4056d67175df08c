//! A table's rows in order of number. A clone is a snapshot: it shares each page until that changes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::Record;

/// A page holds the rows whose numbers agree but for so many bits.
const PAGE_BITS: u32 = 8;

/// Never empty. The number is repeated, so that a search reads no row.
type Page = VecDeque<(i64, Record)>;

#[derive(Clone, Default)]
pub struct Rows {
    pages: BTreeMap<i64, Arc<Page>>,
    len: usize,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = &Record> {
        self.pages
            .values()
            .flat_map(|page| page.iter().map(|it| &it.1))
    }

    pub fn get(&self, number: i64) -> Option<&Record> {
        let page = self.pages.get(&(number >> PAGE_BITS))?;
        Some(&page[search(page, number).ok()?].1)
    }

    /// Gives the row that had the same number.
    #[inline]
    pub fn put(&mut self, record: Record) -> Option<Record> {
        let number = record.number();
        let page = Arc::make_mut(match self.pages.last_entry() {
            Some(last) if *last.key() == number >> PAGE_BITS => last.into_mut(),
            _ => self.pages.entry(number >> PAGE_BITS).or_default(),
        });
        match search(page, number) {
            Ok(at) => return Some(std::mem::replace(&mut page[at].1, record)),
            Err(at) => page.insert(at, (number, record)),
        }
        self.len += 1;
        None
    }

    pub fn remove(&mut self, number: i64) -> Option<Record> {
        let shared = self.pages.get_mut(&(number >> PAGE_BITS))?;
        let at = search(shared, number).ok()?;
        let page = Arc::make_mut(shared);
        let (_, record) = page.remove(at)?;
        if page.is_empty() {
            self.pages.remove(&(number >> PAGE_BITS));
        } else if page.len() * 8 < page.capacity() {
            page.shrink_to_fit();
        }
        self.len -= 1;
        Some(record)
    }
}

/// Most pages have no gaps, so the number itself says where to look.
#[inline]
fn search(page: &Page, number: i64) -> Result<usize, usize> {
    let guess = page.front().map_or(0, |first| (number - first.0) as usize);
    match page.get(guess) {
        Some(found) if found.0 == number => Ok(guess),
        _ if page.back().is_none_or(|last| last.0 < number) => Err(page.len()),
        _ => page.binary_search_by_key(&number, |it| it.0),
    }
}
