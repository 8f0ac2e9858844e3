//! Asking the hub. Each of these waits for its answer, and none happens unless the user asks.

use parking_lot::Mutex;
use plimsoll_core::Result;
use plimsoll_library::hub::{Address, Offer, Order, Outline, SearchPage};
use plimsoll_library::{Hub, Retry};
use plimsoll_store::Home;
use plimsoll_tasks::{CancellationToken, DropGuard, blocking};

use super::page::Page;
use super::view::Event;

type ShowRetry<'a> = &'a mut dyn FnMut(Option<Retry>);

pub struct HubClient {
    home: Home,
    page: Page,
    /// The window shows only the last search or listing, so an earlier one need not sit out its wait.
    latest: Mutex<Option<DropGuard>>,
}

impl HubClient {
    pub fn new(home: Home, page: Page) -> Self {
        Self { home, page, latest: Mutex::default() }
    }

    pub async fn search(&self, words: String, cursor: Option<String>) -> Result<SearchPage> {
        self.ask(self.supersede(), move |hub, cancel, show| {
            hub.search(&words, cursor.as_deref(), cancel, show)
        })
        .await
    }

    pub async fn offer(&self, address: String) -> Result<Offer> {
        self.ask(self.supersede(), move |hub, cancel, show| {
            hub.offer(&Address::parse(&address, hub)?, cancel, show)
        })
        .await
    }

    /// The headers of a download, as files that a plan can be made from.
    pub async fn outline(&self, order: Order) -> Result<Outline> {
        self.ask(CancellationToken::new(), move |hub, cancel, show| Outline::fetch(hub, &order, cancel, show))
            .await
    }

    fn supersede(&self) -> CancellationToken {
        let cancel = CancellationToken::new();
        *self.latest.lock() = Some(cancel.clone().drop_guard());
        cancel
    }

    async fn ask<T: Send + 'static>(
        &self,
        cancel: CancellationToken,
        query: impl FnOnce(&Hub, &CancellationToken, ShowRetry) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (home, page) = (self.home.clone(), self.page.clone());
        let answer = blocking(move || {
            query(&crate::hub_token::hub(&home)?, &cancel, &mut |retry| page.tell(Event::HubRetry(retry)))
        })
        .await;
        self.page.tell(Event::HubRetry(None));
        answer
    }
}
