//! Asking the hub. Each of these waits for its answer, and none happens unless the user asks.

use plimsoll_core::Result;
use plimsoll_core::plan::Plan;
use plimsoll_library::Retry;
use plimsoll_library::hub::{Address, Offer, Order, Outline, SearchPage};
use plimsoll_tasks::CancellationToken;

use super::{App, Event};
use crate::{TokenKept, hub};

impl App {
    pub(super) fn search_hub(&self, words: String, cursor: Option<String>) -> Result<SearchPage> {
        let hub = hub(&self.home)?;
        self.query_hub(|cancel| hub.search(&words, cursor.as_deref(), cancel, &mut self.show_retry()))
    }

    pub(super) fn hub_offer(&self, address: String) -> Result<Offer> {
        let hub = hub(&self.home)?;
        self.query_hub(|cancel| hub.offer(&Address::parse(&address, &hub)?, cancel, &mut self.show_retry()))
    }

    pub(super) fn download_fit(&self, order: Order) -> Result<Plan> {
        let outline =
            Outline::fetch(&hub(&self.home)?, &order, &CancellationToken::new(), &mut self.show_retry())?;
        self.model_fit(outline.model.clone())
    }

    pub(super) fn set_hub_token(&self, token: String) -> Result<TokenKept> {
        crate::set_hub_token(&self.home, &token)
    }

    /// The window shows only the last one, so an earlier one need not sit out its wait.
    fn query_hub<T>(&self, query: impl FnOnce(&CancellationToken) -> Result<T>) -> Result<T> {
        let cancel = CancellationToken::new();
        std::mem::replace(&mut self.inner.lock().hub_query, cancel.clone()).cancel();
        let answer = query(&cancel);
        self.show_retry()(None);
        answer
    }

    fn show_retry(&self) -> impl FnMut(Option<Retry>) {
        |retry| self.inner.lock().emit(Event::HubRetry(retry))
    }
}
