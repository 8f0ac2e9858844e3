//! A server's tools, listed again whenever it says that they have changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use plimsoll_core::tools::Tool;
use rmcp::service::{NotificationContext, RoleClient};
use rmcp::{ClientHandler, Peer};
use serde_json::json;
use tokio::sync::watch;

use crate::Outcome;
use crate::transport::lacks_sign_in;

const LIST_TIME: Duration = Duration::from_secs(120);

#[derive(Clone, Default)]
pub struct ToolList(Arc<Shared>);

#[derive(Default)]
struct Shared {
    tools: watch::Sender<Vec<Tool>>,
    is_current: AtomicBool,
    lacks_sign_in: AtomicBool,
    /// One listing at a time, so that an older answer cannot replace a newer one.
    listing: tokio::sync::Mutex<()>,
}

impl ToolList {
    pub fn get(&self) -> Vec<Tool> {
        self.0.tools.borrow().clone()
    }

    pub fn news(&self) -> watch::Receiver<Vec<Tool>> {
        self.0.tools.subscribe()
    }

    /// Some servers greet anyone, and only then refuse a listing.
    pub fn lacks_sign_in(&self) -> bool {
        self.0.lacks_sign_in.load(Ordering::SeqCst)
    }

    /// After a failure the old list stays, and the next refresh asks again.
    pub async fn refresh(&self, peer: &Peer<RoleClient>) -> Outcome<()> {
        let _alone = self.0.listing.lock().await;
        if self.0.is_current.swap(true, Ordering::SeqCst) {
            return Ok(());
        }
        let listed = match tokio::time::timeout(LIST_TIME, peer.list_all_tools()).await {
            Ok(listed) => listed.map_err(|error| {
                self.0.lacks_sign_in.store(lacks_sign_in(&error), Ordering::SeqCst);
                error.to_string()
            }),
            Err(elapsed) => Err(elapsed.to_string()),
        };
        let tools = listed.map_err(|error| {
            self.0.is_current.store(false, Ordering::SeqCst);
            format!("it did not list its tools ({error})")
        })?;
        let tool = |tool: rmcp::model::Tool| Tool {
            name: tool.name.into(),
            description: tool.description.unwrap_or_default().into(),
            parameters: json!(*tool.input_schema).to_string(),
        };
        self.0.tools.send_replace(tools.into_iter().map(tool).collect());
        Ok(())
    }
}

impl ClientHandler for ToolList {
    async fn on_tool_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.0.is_current.store(false, Ordering::SeqCst);
        self.refresh(&context.peer).await.ok();
    }
}
