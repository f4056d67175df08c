//! Paths into JSON: a key, `$.a[0]`, or a pointer such as `/a/0`.

use super::call::quoted;
use crate::value::json::Node;

pub struct Path {
    steps: Vec<Step>,
}

#[derive(PartialEq, Eq)]
enum Step {
    Key(String),
    /// From 0, or backwards from -1.
    Index(i64),
    /// A pointer does not say which it means.
    KeyOrIndex(String),
    Every,
}

impl Path {
    pub fn parse(text: &str) -> Result<Self, String> {
        let steps = if let Some(pointer) = text.strip_prefix('/') {
            let unescaped = |key: &str| key.replace("~1", "/").replace("~0", "~");
            let keys = pointer.split('/').map(unescaped);
            keys.map(Step::KeyOrIndex).collect()
        } else if text == "$" || text.starts_with("$.") || text.starts_with("$[") {
            steps(&text[1..]).ok_or_else(|| {
                format!(
                    "{} is not a JSON path: write one like $.a[0].b",
                    quoted(text)
                )
            })?
        } else {
            vec![Step::Key(text.into())]
        };
        Ok(Self { steps })
    }

    /// Whether there is a `*`, so that the path leads to any number of values.
    pub fn is_plural(&self) -> bool {
        self.steps.contains(&Step::Every)
    }

    pub fn first<'a>(&self, root: Node<'a>) -> Option<Node<'a>> {
        if self.is_plural() {
            return self.all(root).first().copied();
        }
        self.steps
            .iter()
            .try_fold(root, |node, step| step.take(node))
    }

    pub fn all<'a>(&self, root: Node<'a>) -> Vec<Node<'a>> {
        self.steps.iter().fold(vec![root], |nodes, step| {
            let mut found = Vec::new();
            for node in nodes {
                found.extend(step.take(node));
                if *step == Step::Every {
                    node.each_element(|element| found.push(element));
                    node.each_member(|_, value| found.push(value));
                }
            }
            found
        })
    }
}

impl Step {
    fn take<'a>(&self, node: Node<'a>) -> Option<Node<'a>> {
        match self {
            Self::KeyOrIndex(index) if node.is_array() => node.element(index.parse().ok()?),
            Self::Key(key) | Self::KeyOrIndex(key) => node.member(key),
            Self::Index(index) => node.element(*index),
            Self::Every => None,
        }
    }
}

fn steps(mut rest: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    let key = |key: &str| Step::Key(key.into());
    while !rest.is_empty() {
        let enclosed = |open, close| rest.strip_prefix(open)?.split_once(close);
        let quoted_key = [(".\"", "\""), ("[\"", "\"]"), ("['", "']")]
            .into_iter()
            .find_map(|(open, close)| enclosed(open, close));
        let (step, after) = if let Some((name, after)) = quoted_key {
            (key(name), after)
        } else if let Some((index, after)) = enclosed("[", "]") {
            match index.strip_prefix('#').unwrap_or(index) {
                "*" => (Step::Every, after),
                index => (Step::Index(index.parse().ok()?), after),
            }
        } else {
            let name = rest.strip_prefix('.')?;
            match name.split_at(name.find(['.', '[']).unwrap_or(name.len())) {
                ("", _) => return None,
                ("*", after) => (Step::Every, after),
                (name, after) => (key(name), after),
            }
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}
