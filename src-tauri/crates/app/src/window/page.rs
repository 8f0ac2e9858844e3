//! The way to the page. One thread sends every event, so they arrive in the order in which they were given.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};

use plimsoll_tasks::Actor;

use super::view::Event;

pub type Listener = Box<dyn FnMut(Event) + Send>;

#[derive(Clone)]
pub struct Page(Actor<Outbox>);

#[derive(Default)]
struct Outbox {
    listener: Option<Listener>,
    /// The last of each kind that replaces its forerunner, for a page that is loaded later.
    latest: HashMap<Discriminant<Event>, Event>,
}

impl Page {
    pub fn new() -> Self {
        Self(Actor::spawn(|_| Outbox::default()))
    }

    /// An event that replaces the last of its kind.
    pub fn show(&self, event: Event) {
        self.0.tell(|outbox| outbox.show(event));
    }

    /// As [`show`](Self::show), unless the page has the same already. It is made when its turn has come, so that
    /// of two that are asked for at the same time, the one that is sent later is not the older.
    pub fn refresh(&self, make: impl FnOnce() -> Event + Send + 'static) {
        self.0.tell(|outbox| {
            let (event, as_text) = (make(), |event: &Event| serde_json::to_string(event).ok());
            if outbox.latest.get(&discriminant(&event)).is_none_or(|shown| as_text(shown) != as_text(&event))
            {
                outbox.show(event);
            }
        });
    }

    /// An event that is not kept.
    pub fn tell(&self, event: Event) {
        self.0.tell(|outbox| outbox.send(event));
    }

    /// Replaces the listener, and sends it all that it has missed. The state comes last, as the page draws nothing
    /// before that.
    pub fn subscribe(&self, listener: Option<Listener>, of_chats: Vec<Event>) {
        self.0.tell(|outbox| {
            outbox.listener = listener;
            let mut events: Vec<_> = outbox.latest.values().cloned().chain(of_chats).collect();
            events.sort_by_key(|event| {
                (!matches!(event, Event::Constants(_)), matches!(event, Event::State(_)))
            });
            events.into_iter().for_each(|event| outbox.send(event));
        });
    }

    /// Waits until all earlier events have been sent.
    pub async fn flush(&self) {
        let _ = self.0.ask(|_| Ok(())).await;
    }
}

impl Outbox {
    fn show(&mut self, event: Event) {
        self.latest.insert(discriminant(&event), event.clone());
        self.send(event);
    }

    fn send(&mut self, event: Event) {
        if let Some(listener) = &mut self.listener {
            listener(event);
        }
    }
}
