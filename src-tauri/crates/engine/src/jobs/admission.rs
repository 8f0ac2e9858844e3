//! Decides which jobs have a slot. A job may take the place of those that rank below it, so the first in rank always
//! gets to run, and may use the whole context.

use super::job::Job;
use super::reading::Parting;
use crate::pool::{Need, Pool};
use crate::prompt_cache::LEAST_TOKENS;
use crate::session::Session;

/// A job joins others only if its reply has this part of the context to grow into. One that has just been put out
/// for lack of room thus stays out until another has ended.
const HEADROOM_PARTS: usize = 16;

/// `jobs` are in the order of their rank. Afterwards the pool has room for all that those with a slot have yet to read.
pub fn admit(session: &mut Session, jobs: &mut [Job]) {
    make_room(session, jobs);
    jobs.iter_mut().for_each(|job| job.text.partings.clear());
    for index in 0..jobs.len() {
        let job = &jobs[index];
        if job.slot.is_some() || job.text.tokens.len() >= session.pool.capacity() {
            continue;
        }
        if jobs.iter().any(|job| job.slot.is_some() && job.runs_alone) {
            return;
        }
        if waits_for_prefix(session, jobs, index)
            || room_beside(session, &jobs[index], &jobs[..index]).is_none()
        {
            continue;
        }
        let length = loop {
            match room_beside(session, &jobs[index], jobs) {
                Some(length) => break length,
                None => put_out_last(session, jobs),
            }
        };
        let running = needs(&session.pool, jobs);
        jobs[index].start(session, &running, length);
        make_room(session, jobs);
        limit_idle(session, jobs);
    }
}

/// The cells that no sequence has, and no job is about to read into.
pub fn spare_cells(Session { pool, prompt_cache, .. }: &Session, jobs: &[Job]) -> Option<usize> {
    let idle = prompt_cache.idle(pool).into_iter().map(|slot| pool.need(slot, 0));
    pool.spare_cells(&needs(pool, jobs).into_iter().chain(idle).collect::<Vec<_>>())
}

fn needs(pool: &Pool, jobs: &[Job]) -> Vec<Need> {
    jobs.iter().filter_map(|job| job.need(pool)).collect()
}

/// If `job` can start beside those of `others` that run: how many tokens it then has room for.
fn room_beside(Session { pool, prompt_cache, .. }: &Session, job: &Job, others: &[Job]) -> Option<usize> {
    let mut needs = needs(pool, others);
    if needs.is_empty() {
        return Some(job.text.tokens.len());
    }
    if job.runs_alone || needs.len() >= pool.slots() {
        return None;
    }
    let wanted = job.text.wanted();
    let present = needs
        .iter()
        .filter_map(|need| need.slot)
        .map(|slot| wanted.forkable(prompt_cache, pool, slot))
        .max()?;
    let headroom =
        job.writer.as_ref().map_or(0, |writer| writer.room().min(pool.capacity() / HEADROOM_PARTS));
    let length = job.text.tokens.len() + headroom;
    needs.push(Need { slot: None, present, length });
    pool.spare_cells(&needs).map(|_| length)
}

/// A prefix is read once: a job waits while another is about to read what it could then share.
fn waits_for_prefix(
    Session { pool, prompt_cache, .. }: &mut Session,
    jobs: &mut [Job],
    index: usize,
) -> bool {
    let found_damage =
        jobs[index].found_damage.unwrap_or_else(|| jobs[index].text.wanted().refresh(prompt_cache, pool));
    jobs[index].found_damage = Some(found_damage);
    let wanted = jobs[index].text.wanted();
    let coming =
        jobs.iter().enumerate().filter(|(_, job)| !job.ticket.is_paused()).filter_map(|(leader, job)| {
            let (read, shared) = (pool.len(job.slot?), wanted.usable(&job.text.tokens, 0, false));
            (read < shared + usize::from(pool.holds_last_token)).then_some((shared, leader))
        });
    let Some((shared, leader)) = coming.max().filter(|(shared, _)| *shared >= LEAST_TOKENS) else {
        return false;
    };
    let is_worth_it = shared >= wanted.within_reach(prompt_cache, pool) + LEAST_TOKENS;
    if is_worth_it {
        let goes_first = jobs[index].goes_first;
        jobs[leader].text.partings.push(Parting { length: shared, goes_first });
    }
    is_worth_it
}

/// Idle sequences go first, and then the jobs that rank lowest.
fn make_room(session: &mut Session, jobs: &mut [Job]) {
    while spare_cells(session, jobs).is_none() {
        match session.prompt_cache.idle(&session.pool).first() {
            Some(oldest) => session.prompt_cache.evict(&mut session.pool, *oldest),
            None => put_out_last(session, jobs),
        }
    }
}

fn put_out_last(session: &mut Session, jobs: &mut [Job]) {
    let job = jobs.iter_mut().rfind(|job| job.slot.is_some()).expect("a pool with no job has room for any");
    let slot = job.slot.expect("it was found by its slot");
    job.interrupt(session);
    session.prompt_cache.evict(&mut session.pool, slot);
}

/// Attention runs over the cells of idle sequences too, so they may take no more than the running ones.
fn limit_idle(Session { pool, prompt_cache, .. }: &mut Session, jobs: &[Job]) {
    for oldest in prompt_cache.idle(pool) {
        let running = needs(pool, jobs);
        let idle_cells =
            pool.cells_of(pool.filled()) - pool.cells_of(running.iter().filter_map(|need| need.slot));
        if idle_cells > running.iter().map(|need| need.length).sum() {
            prompt_cache.evict(pool, oldest);
        }
    }
}
