//! Random patterns, and the plain way to match one: try each choice in order of preference.

use fastrand::Rng;

pub const VARIABLES: [&str; 3] = ["a", "b", "c"];

pub enum Pattern {
    Variable(usize),
    Then(Box<Pattern>, Box<Pattern>),
    Or(Box<Pattern>, Box<Pattern>),
    Permute(Box<Pattern>, Box<Pattern>),
    Repeat(Box<Pattern>, Quantifier),
    Start,
    End,
}

#[derive(Clone, Copy)]
pub struct Quantifier {
    min: u32,
    max: Option<u32>,
    greedy: bool,
}

/// One try at a match.
pub struct Attempt<'a> {
    /// Whether the rows can have these variables, given that all but the last can.
    pub admits: &'a dyn Fn(&[usize]) -> bool,
    pub is_at_start: bool,
    /// How many rows lead to the end of input, if that is in time.
    pub rows_to_end: Option<usize>,
}

/// What is left to match. If it fails it leaves the variables as they were.
type Rest<'a> = &'a dyn Fn(&mut Vec<usize>) -> bool;

impl Pattern {
    pub fn random(rng: &mut Rng, depth: u32) -> Self {
        let kind = if depth == 0 { 0 } else { rng.u32(..20) };
        let mut inner = || Box::new(Self::random(rng, depth - 1));
        match kind {
            0..3 => Self::Variable(rng.usize(..VARIABLES.len())),
            3..9 => Self::Then(inner(), inner()),
            9..12 => Self::Or(inner(), inner()),
            12 => Self::Permute(inner(), inner()),
            13 if rng.bool() => Self::Start,
            13 => Self::End,
            _ => {
                let (pattern, min) = (Self::random(rng, depth - 1), rng.u32(..3));
                let max = (rng.u32(..3) == 0).then(|| (min + rng.u32(..3)).max(1));
                let greedy = rng.u32(..3) > 0;
                Self::Repeat(pattern.into(), Quantifier { min, max, greedy })
            }
        }
    }

    pub fn sql(&self) -> String {
        match self {
            Self::Variable(variable) => VARIABLES[*variable].into(),
            Self::Then(a, b) => format!("({} {})", a.sql(), b.sql()),
            Self::Or(a, b) => format!("({} | {})", a.sql(), b.sql()),
            Self::Permute(a, b) => format!("PERMUTE({}, {})", a.sql(), b.sql()),
            Self::Repeat(pattern, Quantifier { min, max, greedy }) => {
                let max = max.map_or(String::new(), |max| max.to_string());
                let reluctance = if *greedy { "" } else { "?" };
                format!("({}){{{min},{max}}}{reluctance}", pattern.sql())
            }
            Self::Start => "^ ".into(),
            Self::End => "$ ".into(),
        }
    }
}

impl Attempt<'_> {
    /// The variable of each row of the preferred match.
    pub fn run(&self, pattern: &Pattern) -> Option<Vec<usize>> {
        let mut taken = Vec::new();
        self.matches(pattern, &mut taken, &|_| true)
            .then_some(taken)
    }

    fn matches(&self, pattern: &Pattern, taken: &mut Vec<usize>, rest: Rest<'_>) -> bool {
        let both =
            |a, b, taken: &mut _| self.matches(a, taken, &|taken| self.matches(b, taken, rest));
        match pattern {
            Pattern::Variable(variable) => {
                taken.push(*variable);
                let matches = (self.admits)(taken) && rest(taken);
                taken.pop_if(|_| !matches);
                matches
            }
            Pattern::Then(a, b) => both(a, b, taken),
            Pattern::Or(a, b) => self.matches(a, taken, rest) || self.matches(b, taken, rest),
            Pattern::Permute(a, b) => both(a, b, taken) || both(b, a, taken),
            Pattern::Repeat(pattern, quantifier) => {
                self.repeats(pattern, *quantifier, 0, taken, rest)
            }
            Pattern::Start => self.is_at_start && taken.is_empty() && rest(taken),
            Pattern::End => self.rows_to_end == Some(taken.len()) && rest(taken),
        }
    }

    #[allow(
        clippy::if_same_then_else,
        reason = "the order of the tries is the point"
    )]
    fn repeats(
        &self,
        pattern: &Pattern,
        times: Quantifier,
        done: u32,
        taken: &mut Vec<usize>,
        rest: Rest<'_>,
    ) -> bool {
        let (before, is_optional) = (taken.len(), done >= times.min);
        let after_one = |taken: &mut Vec<usize>| match is_optional && taken.len() == before {
            true => rest(taken),
            false => self.repeats(pattern, times, done + 1, taken, rest),
        };
        let again =
            |taken: &mut _| times.max != Some(done) && self.matches(pattern, taken, &after_one);
        if times.greedy {
            again(taken) || is_optional && rest(taken)
        } else {
            is_optional && rest(taken) || again(taken)
        }
    }
}
