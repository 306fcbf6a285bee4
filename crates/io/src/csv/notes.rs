//! What the user should hear about how a file was read.

/// How many line numbers a note lists.
const LISTED: usize = 5;

#[derive(Default)]
pub(super) struct Notes(Vec<String>);

impl Notes {
    pub(super) fn add(&mut self, note: impl Into<String>) {
        self.0.push(note.into());
    }

    /// Adds "`what` on lines 1, 2", unless there are no `lines`.
    pub(super) fn add_lines(&mut self, what: &str, lines: &[usize]) {
        let listed: Vec<String> = lines.iter().take(LISTED).map(usize::to_string).collect();
        let listed = listed.join(", ");
        match lines.len() {
            0 => {}
            1 => self.add(format!("{what} on line {listed}")),
            2..=LISTED => self.add(format!("{what} on lines {listed}")),
            count => self.add(format!(
                "{what} on lines {listed} and {} more",
                count - LISTED
            )),
        }
    }

    pub(super) fn into_vec(self) -> Vec<String> {
        self.0
    }
}
