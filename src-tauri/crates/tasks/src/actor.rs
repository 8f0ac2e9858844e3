//! State that one thread owns. Others send it functions, which it runs in the order of their arrival. It may
//! block on a disk without holding up any other subject, and no lock is needed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use plimsoll_core::Result;
use tokio::sync::mpsc::{UnboundedSender, WeakUnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::{DropGuard, panicked, spawn_guarded};

type Message<S> = Box<dyn FnOnce(&mut S) + Send>;

/// The state is dropped with the last clone of this.
pub struct Actor<S>(UnboundedSender<Message<S>>);

/// Reaches an actor without keeping it alive, as the state itself and its tasks must.
pub struct Address<S>(WeakUnboundedSender<Message<S>>);

impl<S: 'static> Actor<S> {
    /// `create` runs on the new thread.
    pub fn spawn(create: impl FnOnce(Address<S>) -> S + Send + 'static) -> Self {
        let (sender, mut messages) = unbounded_channel::<Message<S>>();
        let address = Address(sender.downgrade());
        thread::spawn(move || {
            let mut state = create(address);
            while let Some(message) = messages.blocking_recv() {
                // A fault in one command must not cost the user all later ones.
                let _ = catch_unwind(AssertUnwindSafe(|| message(&mut state)));
            }
        });
        Self(sender)
    }

    pub fn tell(&self, message: impl FnOnce(&mut S) + Send + 'static) {
        // This fails only if `create` has panicked, which `ask` reports.
        let _ = self.0.send(Box::new(message));
    }

    /// The message takes its place in the queue now, and not when the answer is awaited.
    pub fn ask<T: Send + 'static, M: FnOnce(&mut S) -> Result<T> + Send + 'static>(
        &self,
        message: M,
    ) -> impl Future<Output = Result<T>> + use<S, T, M> {
        let (sender, answer) = oneshot::channel();
        self.tell(move |state| drop(sender.send(message(state))));
        async { answer.await.unwrap_or_else(|_| Err(panicked())) }
    }

    pub fn address(&self) -> Address<S> {
        Address(self.0.downgrade())
    }
}

impl<S: 'static> Address<S> {
    pub fn actor(&self) -> Option<Actor<S>> {
        self.0.upgrade().map(Actor)
    }

    pub fn tell(&self, message: impl FnOnce(&mut S) + Send + 'static) {
        if let Some(actor) = self.actor() {
            actor.tell(message);
        }
    }

    /// A timer, which dropping the guard calls off.
    pub fn tell_after(&self, delay: Duration, message: impl FnOnce(&mut S) + Send + 'static) -> DropGuard {
        let address = self.clone();
        spawn_guarded(async move {
            tokio::time::sleep(delay).await;
            address.tell(message);
        })
    }
}

impl<S> Clone for Actor<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S> Clone for Address<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_core::Code;

    use super::*;
    use crate::block_on;

    #[test]
    fn messages_run_in_order_and_a_panic_fails_only_its_own() {
        let list = Actor::spawn(|_| Vec::new());
        list.tell(|list| list.push(1));
        let failed = list.ask(|list| Ok(list[9]));
        list.address().tell(|list| list.push(2));
        assert_eq!(block_on(list.ask(|list| Ok(list.clone()))), Ok(vec![1, 2]));
        assert_eq!(block_on(failed).unwrap_err().code, Code::Unknown);
    }

    #[test]
    fn the_state_ends_with_the_last_actor_although_it_has_its_own_address() {
        let (sender, ended) = oneshot::channel::<()>();
        struct State {
            _address: Address<State>,
            _sender: oneshot::Sender<()>,
        }
        drop(Actor::spawn(|address| State { _address: address, _sender: sender }));
        assert!(block_on(ended).is_err());
    }
}
