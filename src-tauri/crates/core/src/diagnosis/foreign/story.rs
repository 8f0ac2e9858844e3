//! Follows a log from its first line to its last. One log may hold many runs, and many failures.

use std::ops::Range;

use super::endings::ending;
use super::marks::{Mark, mark, shows_drafter};
use crate::diagnosis::Exit;
use crate::diagnosis::cause::{Cause, Meaning, meaning};
use crate::diagnosis::rules::SECOND_TRY;
use crate::diagnosis::signs::Squeezed;
use crate::{Code, Phase};

/// The statuses of a process that was asked to end: SIGINT, SIGTERM, and Ctrl+C on Windows.
const CLEAN_ENDS: [Exit; 4] =
    [Exit::Status(0), Exit::Signal(2), Exit::Signal(15), Exit::Status(0xC000_013A_u32 as i32)];

/// The lines of one failure, each with its place in the log.
#[derive(Default)]
pub struct Incident<'a> {
    pub causes: Vec<(usize, Cause<'a>)>,
    pub crash: Option<(usize, Exit)>,
    /// The first line that says that something failed, whether or not it says why.
    pub complaint: Option<usize>,
    pub phase: Option<Phase>,
    pub has_drafter: bool,
    /// The places of its first line and of its last.
    pub start: usize,
    pub end: usize,
    /// Other work has begun, so the next trouble is another incident.
    is_closed: bool,
    /// The engine was ready for work afterwards.
    pub is_past: bool,
    /// A request ended well afterwards.
    pub is_overcome: bool,
}

impl Incident<'_> {
    pub fn is_explained(&self) -> bool {
        !self.causes.is_empty() || self.crash.is_some()
    }

    fn only_refused_requests(&self) -> bool {
        self.crash.is_none()
            && !self.causes.is_empty()
            && self.causes.iter().all(|(_, cause)| cause.rule().is_refusal())
    }
}

#[derive(Default)]
pub struct Story<'a> {
    pub latest: Option<Incident<'a>>,
    pub earlier: Option<Incident<'a>>,
    /// The last line after which the engine went on, but not as it was asked to.
    pub warning: Option<(usize, Cause<'a>)>,
    /// The work in hand. None before the log shows any, and between requests.
    pub work: Option<Phase>,
    pub has_drafter: bool,
    /// The places of the lines that show the engine getting on with its work.
    steps: Vec<usize>,
    is_loaded: bool,
    is_shutting_down: bool,
}

impl<'a> Story<'a> {
    pub fn of(lines: &'a [String]) -> Self {
        let mut story = Self::default();
        lines.iter().enumerate().for_each(|(place, line)| story.read(place, &Squeezed::new(line)));
        story
    }

    /// The places from the step before `place` up to the next one, or to `end`.
    pub fn stretch_around(&self, place: usize, end: usize) -> Range<usize> {
        let next = self.steps.partition_point(|step| *step <= place);
        self.steps[..next].last().copied().unwrap_or(0)..self.steps.get(next).copied().unwrap_or(end)
    }

    fn read(&mut self, place: usize, line: &Squeezed<'a>) {
        let cause = match meaning(line) {
            Meaning::Harmless => return,
            Meaning::Cause(cause) => Some(cause),
            Meaning::Nothing => None,
        };
        if line.line.contains(SECOND_TRY) {
            self.drop_unconfirmed();
        }
        let exit = ending(line);
        if exit
            .is_some_and(|exit| CLEAN_ENDS.contains(&exit) || self.is_shutting_down && exit == Exit::KILLED)
        {
            return self.follow(Mark::Shutdown, None);
        }
        let marked = mark(line);
        // KoboldCpp's errors come at the end of its progress line, so work is followed first.
        if let Some((mark, number)) = marked.filter(|(mark, _)| *mark != Mark::Start || cause.is_none()) {
            self.follow(mark, number);
            let is_step = !matches!(
                mark,
                Mark::LoadFailed | Mark::Failed | Mark::Loading | Mark::Idle | Mark::Shutdown
            );
            self.steps.extend(is_step.then_some(place));
        }
        self.has_drafter |= shows_drafter(line);
        if let Some(cause) = cause.filter(|cause| cause.rule().is_warning) {
            self.warning = Some((place, cause));
        }
        let cause = cause.filter(|cause| !cause.rule().is_warning);
        let mark = marked.map(|(mark, _)| mark);
        let complains = matches!(mark, Some(Mark::LoadFailed | Mark::Failed)) || exit.is_some();
        // A small status says only that it failed, and one that follows a shutdown not even that.
        let crash = exit.filter(|exit| exit.known().is_some() || !matches!(exit, Exit::Status(-255..)));
        if cause.is_none() && crash.is_none() && (!complains || self.is_shutting_down && exit.is_some()) {
            return;
        }
        let incident = self.open_incident(place);
        incident.end = place;
        incident.causes.extend(cause.map(|cause| (place, cause)));
        incident.crash = incident.crash.or(crash.map(|exit| (place, exit)));
        incident.complaint = incident.complaint.or(complains.then_some(place));
        incident.phase = incident.phase.or((mark == Some(Mark::LoadFailed)).then_some(Phase::Loading));
    }

    fn open_incident(&mut self, start: usize) -> &mut Incident<'a> {
        if let Some(closed) = self.latest.take_if(|incident| incident.is_closed)
            && (closed.is_explained() || self.earlier.as_ref().is_none_or(|earlier| earlier.is_past))
        {
            self.earlier = Some(closed);
        }
        let (phase, has_drafter) = (self.work, self.has_drafter);
        self.latest.get_or_insert_with(|| Incident { start, phase, has_drafter, ..Incident::default() })
    }

    /// Forgets allocations that failed on the way to a load that did not.
    fn drop_unconfirmed(&mut self) {
        let is_retried = |incident: &mut Incident| {
            incident.complaint.is_none()
                && matches!(incident.phase, None | Some(Phase::Loading))
                && incident
                    .causes
                    .iter()
                    .all(|(_, cause)| cause.rule().code == Code::OutOfMemory && !cause.rule().is_fatal)
        };
        if !self.is_loaded
            && self.latest.take_if(|incident| !incident.is_past && is_retried(incident)).is_some()
        {
            self.latest = self.earlier.take();
        }
    }

    fn follow(&mut self, mark: Mark, number: Option<u32>) {
        match mark {
            Mark::LoadFailed | Mark::Failed => return,
            Mark::Start => {
                // One load has several such lines, and names its drafter between them.
                self.has_drafter &= !self.is_loaded;
                (self.work, self.is_loaded) = (Some(Phase::Loading), false);
            }
            // Ollama reads the vocabulary again beside a loaded model.
            Mark::Loading if self.is_loaded || self.is_shutting_down => return,
            Mark::Loading => self.work = Some(Phase::Loading),
            Mark::Ready => {
                self.drop_unconfirmed();
                self.work = None;
            }
            Mark::Reading => self.work = Some(Phase::Reading { token: None }),
            Mark::ReadingAt => self.work = Some(Phase::Reading { token: number }),
            Mark::Drafting => self.work = Some(Phase::Drafting),
            Mark::Generating => self.work = Some(Phase::Generating),
            Mark::Served | Mark::Idle | Mark::Shutdown => self.work = None,
        }
        self.is_shutting_down = mark == Mark::Shutdown;
        self.is_loaded |= !matches!(mark, Mark::Start | Mark::Loading | Mark::Shutdown);
        let is_request = matches!(mark, Mark::Reading | Mark::ReadingAt);
        for incident in self.latest.iter_mut().chain(&mut self.earlier) {
            incident.is_overcome |= mark == Mark::Served;
            incident.is_past |= matches!(mark, Mark::Ready | Mark::Served | Mark::Idle)
                || is_request && (incident.is_closed || incident.only_refused_requests());
            incident.is_closed |=
                matches!(mark, Mark::Start | Mark::Ready | Mark::Served) || is_request && incident.is_past;
        }
    }
}
