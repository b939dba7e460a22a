//! A depth-first walk over a tree of choices, which replays the path from the root each time.

struct Choice {
    taken: usize,
    options: usize,
}

#[derive(Default)]
pub struct Choices {
    path: Vec<Choice>,
    depth: usize,
}

impl Choices {
    pub fn pick(&mut self, options: usize) -> usize {
        if self.depth == self.path.len() {
            self.path.push(Choice { taken: 0, options });
        }
        let choice = &self.path[self.depth];
        assert_eq!(choice.options, options, "the scenario is not deterministic");
        self.depth += 1;
        choice.taken
    }

    /// Moves to the next path. False if there is none.
    pub fn advance(&mut self) -> bool {
        self.depth = 0;
        while let Some(Choice { taken, options }) = self.path.pop() {
            if taken + 1 < options {
                self.path.push(Choice { taken: taken + 1, options });
                return true;
            }
        }
        false
    }
}
