//! The hub's JSON routes: search, and a repository's files.

use plimsoll_core::Result;
use plimsoll_core::units::{MIB, bytes};
use plimsoll_tasks::CancellationToken;
use reqwest::Url;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::back_off::BackOff;
use super::connection::{Connection, Stop, header};
use super::{Address, Hub, HubFile, Offer};
use crate::Retry;

const MAX_ANSWER_BYTES: u64 = 16 * MIB;
/// The hub lists 1,000 files on a page.
const MAX_PAGES: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Hit {
    pub id: String,
    pub downloads: Option<u64>,
    pub likes: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct SearchPage {
    pub hits: Vec<Hit>,
    /// What to give for the next page, if there is one.
    pub cursor: Option<String>,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

#[derive(Deserialize)]
struct Listed {
    path: String,
    #[serde(default)]
    size: u64,
    lfs: Option<Large>,
}

#[derive(Deserialize)]
struct Large {
    oid: String,
}

impl Hub {
    /// Repositories with GGUF files, the most downloaded first.
    pub fn search(
        &self,
        words: &str,
        cursor: Option<&str>,
        cancel: &CancellationToken,
        waiting: &mut dyn FnMut(Option<Retry>),
    ) -> Result<SearchPage> {
        let connection = Connection::open(self, cancel, "No search results could be fetched".into())?;
        let mut url = connection.url(["api", "models"]);
        let query = [("search", words.trim()), ("filter", "gguf"), ("sort", "downloads"), ("limit", "30")];
        url.query_pairs_mut().extend_pairs(query).extend_pairs(cursor.map(|cursor| ("cursor", cursor)));
        let (hits, next) = json(&connection, &url, waiting)?;
        let cursor =
            next.and_then(|next| Some(next.query_pairs().find(|(name, _)| name == "cursor")?.1.into_owned()));
        Ok(SearchPage { hits, cursor })
    }

    /// Its files at one commit, so that a download cannot mix two versions.
    pub fn offer(
        &self,
        address: &Address,
        cancel: &CancellationToken,
        waiting: &mut dyn FnMut(Option<Retry>),
    ) -> Result<Offer> {
        let connection =
            Connection::open(self, cancel, format!("{} could not be listed", address.repository))?;
        let route = |view, revision| {
            connection.url(
                ["api", "models"].into_iter().chain(address.repository.split('/')).chain([view, revision]),
            )
        };
        let (Commit { sha }, _) =
            json(&connection, &route("revision", address.revision.as_deref().unwrap_or("main")), waiting)?;
        let mut url = route("tree", &sha);
        url.set_query(Some("recursive=true"));
        let mut files = Vec::new();
        for _ in 0..MAX_PAGES {
            let (page, next): (Vec<Listed>, _) = json(&connection, &url, waiting)?;
            files.extend(page.into_iter().map(|Listed { path, size, lfs }| {
                HubFile {
                    name: path,
                    size_bytes: size,
                    // A gated repository shows asterisks to those who have no access.
                    sha256: lfs
                        .map(|lfs| lfs.oid)
                        .filter(|oid| oid.len() == 64 && oid.bytes().all(|b| b.is_ascii_hexdigit())),
                }
            }));
            let Some(next) = next else { return Offer::new(address, &sha, files) };
            // Only the query is taken, since a mirror's link may name the hub that it mirrors.
            url.set_query(next.query());
        }
        Err(connection.failure(format!("it has more than the limit of {MAX_PAGES} pages of files")))
    }
}

/// The answer, and the next page that its `Link` names.
fn json<T: DeserializeOwned>(
    connection: &Connection,
    url: &Url,
    waiting: &mut dyn FnMut(Option<Retry>),
) -> Result<(T, Option<Url>)> {
    let mut back_off = BackOff::for_query(connection.hub, connection.cancel);
    loop {
        match try_json(connection, url) {
            Ok(answer) => return Ok(answer),
            Err(stop) => back_off.wait(stop, 0, waiting)?,
        }
    }
}

fn try_json<T: DeserializeOwned>(
    connection: &Connection,
    url: &Url,
) -> std::result::Result<(T, Option<Url>), Stop> {
    let mut response = connection.get(url, None)?;
    let link = header(&response, "link")
        .and_then(|links| links.split(", ").find(|link| link.contains("rel=\"next\"")));
    let next = link.and_then(|link| url.join(link.split_once('<')?.1.split_once('>')?.0).ok());
    let mut body = Vec::new();
    while let Some(chunk) = connection.chunk(&mut response)? {
        body.extend(chunk.as_ref());
        if body.len() as u64 > MAX_ANSWER_BYTES {
            return Err(connection
                .unavailable(format!("the answer is over the limit of {}", bytes(MAX_ANSWER_BYTES))));
        }
    }
    let answer = serde_json::from_slice(&body).map_err(|error| {
        connection.failure("the answer is not what the hub's API gives").with_evidence([error.to_string()])
    })?;
    Ok((answer, next))
}
