//! What the user should hear about how a file was read.

/// How many places a note lists.
const LISTED: usize = 5;

#[derive(Default)]
pub(super) struct Notes(Vec<String>);

impl Notes {
    pub(super) fn add(&mut self, note: String) {
        self.0.push(note);
    }

    /// Adds "`what` on lines 1, 2", unless there are no `lines`.
    pub(super) fn add_lines(&mut self, what: &str, lines: &[usize]) {
        self.add_list(
            &format!("{what} on line"),
            lines.iter().map(usize::to_string),
        );
    }

    /// Adds `what`, whose last word is a noun in the singular, and any `places`.
    pub(super) fn add_list(&mut self, what: &str, places: impl ExactSizeIterator<Item = String>) {
        let count = places.len();
        let listed = places.take(LISTED).collect::<Vec<_>>().join(", ");
        match count {
            0 => {}
            1 => self.add(format!("{what} {listed}")),
            2..=LISTED => self.add(format!("{what}s {listed}")),
            _ => self.add(format!("{what}s {listed} and {} more", count - LISTED)),
        }
    }

    pub(super) fn into_vec(self) -> Vec<String> {
        self.0
    }
}
