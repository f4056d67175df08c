//! Finds the level among the threads, process ids and loggers that follow a line's time.

/// How many other things may come first, and how many of those may be plain words.
const MOST_BEFORE: usize = 6;
const MOST_WORDS_BEFORE: usize = 2;

/// Whether `word` is a level, in any case.
pub fn is_level(word: &str) -> bool {
    let mut upper = [0; "INFORMATION".len()];
    upper.get_mut(..word.len()).is_some_and(|upper| {
        upper.copy_from_slice(word.as_bytes());
        upper.make_ascii_uppercase();
        is_capital_level(upper)
    })
}

#[rustfmt::skip]
pub(super) fn is_capital_level(word: &[u8]) -> bool {
    // Apache and PostgreSQL number their finer levels.
    let word = match word { [word @ .., b'1'..=b'8'] => word, _ => word };
    matches!(
        word,
        b"INFO" | b"DEBUG" | b"WARN" | b"WARNING" | b"ERROR" | b"TRACE" | b"FATAL" | b"CRITICAL"
            | b"NOTICE" | b"LOG" | b"PANIC" | b"SEVERE" | b"FINE" | b"FINER" | b"FINEST" | b"CONFIG"
            | b"CRIT" | b"ALERT" | b"EMERG" | b"VERBOSE" | b"INFORMATION" | b"NOTE"
            | b"INF" | b"DBG" | b"WRN" | b"ERR" | b"FTL" | b"TRC" | b"VRB"
    )
}

/// The level near the start of `text`, and what follows it.
#[inline]
pub(super) fn find(mut text: &str) -> Option<(&str, &str)> {
    let mut words = 0;
    for _ in 0..=MOST_BEFORE {
        text = &text[text.bytes().position(|byte| !b" \t-|:".contains(&byte))?..];
        if let Some(inside) = text.strip_prefix('[') {
            let len = inside.bytes().position(|byte| byte == b']')?;
            // Apache puts its module first, as in `[core:error]`.
            let start = inside.as_bytes()[..len]
                .iter()
                .rposition(|&byte| byte == b':');
            let word = inside[start.map_or(0, |at| at + 1)..len].trim_ascii();
            text = &inside[len + 1..];
            if is_level(word) {
                return Some((word, text));
            }
            continue;
        }
        let len = text.bytes().position(|byte| b" \t|:[".contains(&byte));
        let word;
        (word, text) = text.split_at(len.unwrap_or(text.len()));
        if let Some(level) = word.strip_prefix("level=") {
            return Some((level, text));
        }
        // Further on, `error` is more likely a word of the message. Monolog writes `app.ERROR`.
        let last = word
            .bytes()
            .rposition(|byte| byte == b'.')
            .map_or(word, |at| &word[at + 1..]);
        if is_capital_level(last.as_bytes()) || words == 0 && is_level(word) {
            return Some((last, text));
        }
        words += 1;
        if words > MOST_WORDS_BEFORE {
            break;
        }
    }
    None
}

/// `text` without the `: `, ` - ` or ` | ` that leads to a message.
#[inline]
pub(super) fn without_punctuation(text: &str) -> &str {
    let text = text
        .strip_prefix([':', '|'])
        .unwrap_or(text)
        .trim_ascii_start();
    let mut rest = ["- ", "| ", ": "]
        .iter()
        .filter_map(|it| text.strip_prefix(it));
    rest.next().map_or(text, str::trim_ascii_start)
}
