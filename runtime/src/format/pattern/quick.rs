//! Matches the patterns that people write for logs, which are literals and runs of a class, a run
//! at a time. The regex engines keep track of groups at every byte, which is several times slower.
//!
//! It tries paths in the order of their priority, so a match is the one that the library would
//! find. Where it gives up, the library is asked.

use memchr::memchr;
use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

/// Matching recurses up to once for each step.
const MOST_STEPS: usize = 300;

/// How many paths may fail on one line, which keeps the time linear.
const MOST_FAILURES: usize = 32;

#[derive(Clone, Debug)]
enum Step {
    Literal(Box<[u8]>),
    Run(Run),
    /// Notes the place: group `n` starts at bound `2n` and ends at the next.
    Bound(usize),
    /// Goes on, and if that fails goes to this step instead.
    Fork(usize),
    Jump(usize),
    Start,
    End,
}

#[derive(Clone, Debug)]
struct Run {
    members: Box<[bool; 256]>,
    /// The ASCII bytes that are not members and that a line can hold.
    others: Vec<u8>,
    min: usize,
    max: usize,
    is_greedy: bool,
}

impl Run {
    fn new(class: &Hir, min: u32, max: Option<u32>, is_greedy: bool) -> Option<Self> {
        let has = |byte: u8| match class.kind() {
            HirKind::Class(Class::Unicode(it)) => Some(
                it.iter()
                    .take_while(|it| it.start() <= byte.into())
                    .any(|it| it.end() >= byte.into()),
            ),
            HirKind::Literal(it) if it.0.len() == 1 => Some(it.0[0] == byte),
            _ => None,
        };
        let mut members = Box::new([false; 256]);
        for byte in 0..128 {
            members[usize::from(byte)] = has(byte)?;
        }
        Some(Self {
            others: (0..128)
                .filter(|&it| it != b'\n' && !members[usize::from(it)])
                .collect(),
            members,
            min: min as usize,
            max: max.map_or(usize::MAX, |max| max as usize),
            is_greedy,
        })
    }

    #[inline]
    fn longest(&self, text: &[u8]) -> usize {
        let text = &text[..text.len().min(self.max)];
        let end = match self.others[..] {
            [] => None,
            [other] => memchr(other, text),
            _ => text
                .iter()
                .position(|&byte| !self.members[usize::from(byte)]),
        };
        end.unwrap_or(text.len())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Quick {
    steps: Vec<Step>,
}

impl Quick {
    /// `None` if the pattern repeats a group, or looks at the edges of words.
    pub fn new(pattern: &str) -> Option<Self> {
        let mut quick = Self::default();
        quick.add(&regex_syntax::parse(pattern).ok()?)?;
        (quick.steps.len() <= MOST_STEPS).then_some(quick)
    }

    fn add(&mut self, hir: &Hir) -> Option<()> {
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Literal(it) => self.steps.push(Step::Literal(it.0.clone())),
            HirKind::Class(_) => self.steps.push(Step::Run(Run::new(hir, 1, Some(1), true)?)),
            HirKind::Look(Look::Start) => self.steps.push(Step::Start),
            HirKind::Look(Look::End) => self.steps.push(Step::End),
            HirKind::Look(_) => return None,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.add(part))?,
            HirKind::Alternation(options) => self.add_options(options)?,
            HirKind::Capture(group) => {
                self.steps.push(Step::Bound(2 * group.index as usize));
                self.add(&group.sub)?;
                self.steps.push(Step::Bound(2 * group.index as usize + 1));
            }
            &HirKind::Repetition(Repetition {
                min,
                max,
                greedy,
                ref sub,
            }) => match (Run::new(sub, min, max, greedy), min, max, greedy) {
                (Some(run), ..) => self.steps.push(Step::Run(run)),
                (None, 0, Some(1), true) => self.add_options(&[*sub.clone(), Hir::empty()])?,
                _ => return None,
            },
        }
        Some(())
    }

    fn add_options(&mut self, options: &[Hir]) -> Option<()> {
        let (last, others) = options.split_last()?;
        let mut jumps = Vec::new();
        for option in others {
            let fork = self.steps.len();
            self.steps.push(Step::Fork(0));
            self.add(option)?;
            jumps.push(self.steps.len());
            self.steps.push(Step::Jump(0));
            self.steps[fork] = Step::Fork(self.steps.len());
        }
        self.add(last)?;
        for jump in jumps {
            self.steps[jump] = Step::Jump(self.steps.len());
        }
        Some(())
    }

    /// Sets `bounds` and returns true, if `line` is ASCII and soon matches from its start.
    pub fn matches(&self, line: &str, bounds: &mut [Option<usize>]) -> bool {
        bounds.fill(None);
        let mut attempt = Attempt {
            steps: &self.steps,
            line: line.as_bytes(),
            bounds,
            failures: 0,
        };
        line.is_ascii() && attempt.from(0, 0)
    }
}

struct Attempt<'a> {
    steps: &'a [Step],
    line: &'a [u8],
    bounds: &'a mut [Option<usize>],
    failures: usize,
}

impl Attempt<'_> {
    /// Whether the steps from `index` on match at `at`. If not, the bounds are as they were.
    fn from(&mut self, mut index: usize, mut at: usize) -> bool {
        // Once one path has been cut short, no later one is known to be the best.
        while self.failures <= MOST_FAILURES {
            let Some(step) = self.steps.get(index) else {
                return true;
            };
            index += 1;
            match *step {
                Step::Literal(ref bytes) if self.line[at..].starts_with(bytes) => at += bytes.len(),
                Step::Start if at == 0 => {}
                Step::End if at == self.line.len() => {}
                Step::Literal(_) | Step::Start | Step::End => break,
                Step::Run(ref run) => return self.run(run, index, at),
                Step::Fork(_) if self.from(index, at) => return true,
                Step::Fork(next) | Step::Jump(next) => index = next,
                Step::Bound(bound) => {
                    let matches = self.from(index, at);
                    self.bounds[bound] = matches.then_some(at);
                    return matches;
                }
            }
        }
        self.failures += 1;
        false
    }

    fn run(&mut self, run: &Run, next: usize, at: usize) -> bool {
        let line = self.line;
        let mut ends = at + run.min..=at + run.longest(&line[at..]);
        let following = self.steps[next..]
            .iter()
            .find(|it| !matches!(it, Step::Bound(_)));
        let may_go_on = |&end: &usize| match following {
            Some(Step::Literal(bytes)) => line.get(end) == bytes.first(),
            Some(Step::End) => end == line.len(),
            _ => true,
        };
        while self.failures <= MOST_FAILURES {
            match if run.is_greedy {
                ends.rfind(may_go_on)
            } else {
                ends.find(may_go_on)
            } {
                Some(end) if self.from(next, end) => return true,
                Some(_) => {}
                None => break,
            }
        }
        self.failures += 1;
        false
    }
}

#[cfg(test)]
mod tests {
    use super::Quick;

    #[test]
    fn a_match_is_the_one_that_the_library_finds() {
        let parts =
            r"a¦ ¦\d¦(\w+)¦(.*)¦(.*?)¦([^b]{1,2})¦(a|ab|)¦(?:(b) )?¦(?i:(A*))¦\s*¦(é|\S+)¦^¦$";
        let (parts, mut matches) = (Vec::from_iter(parts.split('¦')), 0);
        for seed in 0..400 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let pattern: String = (0..rng.u8(1..7))
                .map(|_| *rng.choice(&parts).unwrap())
                .collect();
            let (regex, quick) = (
                regex::Regex::new(&pattern).unwrap(),
                Quick::new(&pattern).unwrap(),
            );
            let mut bounds = vec![None; 2 * regex.captures_len()];
            for _ in 0..40 {
                let line: String = (0..rng.u8(..14))
                    .map(|_| rng.choice(['a', 'b', ' ', '1']).unwrap())
                    .collect();
                if quick.matches(&line, &mut bounds) {
                    let groups = regex.captures(&line).unwrap();
                    let found = groups
                        .iter()
                        .flat_map(|it| [it.map(|it| it.start()), it.map(|it| it.end())]);
                    assert_eq!(
                        bounds[2..],
                        Vec::from_iter(found)[2..],
                        "{pattern} on {line:?}"
                    );
                    matches += 1;
                }
            }
        }
        assert!(matches > 3000, "only {matches} lines matched");
    }
}
