//! The work that the exit is to finish: what was submitted before it began, and what that work
//! submits in turn. Other threads that go on submitting do not keep the process alive.

use super::{
    command::Label,
    order::{Order, current_task},
};
use crate::runtime::Point;

/// The owed commands of one timeline.
pub(in crate::runtime) struct Debt {
    /// The first, which holds up the rest.
    pub head: Point,
    pub label: Label,
    /// The head waits for another timeline, which has a debt too.
    pub is_held: bool,
    /// A wait for the head has timed out, and no host task follows it.
    pub is_given_up: bool,
    pub last_ticket: u64,
}

impl Order {
    /// `None` ends the exit's wait.
    pub fn set_owed(&mut self, ends: Option<Vec<Point>>) {
        self.owed = ends;
    }

    #[cold]
    pub(super) fn owe_if_from_owed_task(&mut self, command: Point) {
        if let (Some(owed), Some(task)) = (&mut self.owed, current_task())
            && owed.iter().any(|end| end.includes(&task))
        {
            owed.push(command);
        }
    }

    pub fn debts(&mut self) -> Vec<Debt> {
        let owed = self.owed.take().unwrap_or_default();
        let ends = self.with_ancestors(owed);
        let timed_out = ends.iter().map(|Point { timeline, ticket }| {
            timeline.at(timeline.vitals.timed_out().min(*ticket))
        });
        let timed_out = self.with_ancestors(timed_out.collect());
        let tasks = ends.iter().filter_map(|end| self.last_task(end)).collect();
        let before_tasks = self.with_ancestors(tasks);
        let debts = ends.iter().filter_map(|end| {
            let head = end.timeline.at(end.timeline.retired() + 1);
            let is_among = |ends: &[Point]| ends.iter().any(|end| end.includes(&head));
            let entry = self.entry(&head.timeline, head.ticket)?;
            Some(Debt {
                label: entry.label,
                is_held: entry.after.iter().any(|earlier| !earlier.is_retired()),
                is_given_up: is_among(&timed_out) && !is_among(&before_tasks),
                last_ticket: end.ticket,
                head,
            })
        });
        let debts = debts.collect();
        self.owed = Some(ends);
        debts
    }

    /// The user's last unretired host task up to `end`.
    fn last_task(&mut self, end: &Point) -> Option<Point> {
        let timeline = &end.timeline;
        let is_task = |ticket: &u64| {
            self.entry(timeline, *ticket).is_some_and(|entry| matches!(entry.label, Label::Task(_)))
        };
        (timeline.retired() + 1..=end.ticket).rev().find(is_task).map(|ticket| timeline.at(ticket))
    }

    /// The commands of a debt that do more than wait.
    pub fn work_of(&mut self, debt: &Debt) -> Vec<Label> {
        let tickets = debt.head.ticket..=debt.last_ticket;
        let labels = tickets.filter_map(|at| Some(self.entry(&debt.head.timeline, at)?.label));
        labels.filter(|label| *label != Label::Idle).collect()
    }
}
