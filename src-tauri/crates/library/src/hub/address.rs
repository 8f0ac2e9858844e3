//! What a user may paste to name a model on the hub.

use plimsoll_core::{Failure, Result};
use reqwest::Url;

use super::Hub;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Address {
    pub repository: String,
    pub revision: Option<String>,
    /// A file, a folder, or a quantization such as Q4_K_M.
    pub choice: Option<String>,
}

impl Address {
    /// `OWNER/NAME`, with `:QUANTIZATION` or `/FILE` after it, or the URL of a repository, a folder or a file.
    pub fn parse(text: &str, hub: &Hub) -> Result<Self> {
        let text = text.trim();
        let refusal = |why: &str| Failure::invalid(format!("\"{text:.200}\" {why}."));
        let bare = text.strip_prefix(&format!("{}/", hub.endpoint)).unwrap_or(text);
        let bare = ["https://", "http://", "www.", "huggingface.co/", "hf.co/", "hf://"]
            .iter()
            .fold(bare, |rest, start| rest.strip_prefix(start).unwrap_or(rest));
        let is_elsewhere = bare
            .split('/')
            .next()
            .is_some_and(|host| text.contains(&format!("://{host}")) && !text.starts_with("hf:"));
        if is_elsewhere {
            return Err(refusal(&format!(
                "is not on {}. Download it with a browser, and open the file",
                hub.endpoint
            )));
        }
        let segments: Vec<_> = bare
            .split(['?', '#'])
            .next()
            .unwrap_or_default()
            .split('/')
            .filter(|s| !s.is_empty())
            .map(unescaped)
            .collect();
        let [owner, name, rest @ ..] = &segments[..] else {
            return Err(refusal("is not a repository. Write it as OWNER/NAME, or paste its URL"));
        };
        let (name, tag) =
            name.split_once(':').map_or((&**name, None), |(name, tag)| (name, Some(tag.to_owned())));
        let (revision, file) = match rest {
            [view, revision, file @ ..] if ["tree", "blob", "resolve"].contains(&&**view) => {
                (Some(revision.clone()), file)
            }
            file => (None, file),
        };
        let is_folder = rest.first().is_some_and(|view| view == "tree");
        let repository = format!("{owner}/{name}");
        if !is_repository(&repository) {
            return Err(refusal("is not a repository's name, which has only letters, digits and - _ ."));
        }
        let choice = Some(file.join("/"))
            .filter(|file| file.ends_with(".gguf") || is_folder && !file.is_empty())
            .or(tag.filter(|tag| tag != "latest"));
        Ok(Self { repository, revision, choice })
    }
}

pub fn is_repository(id: &str) -> bool {
    let is_name = |name: &str| {
        (1..=96).contains(&name.len())
            && !name.starts_with('.')
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    };
    id.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

fn unescaped(segment: &str) -> String {
    let mut url = Url::parse("x:").expect("it is a URL");
    url.set_query(Some(&segment.replace('+', "%2B").replace('&', "%26").replace('=', "%3D")));
    url.query_pairs().next().map(|(text, _)| text.into_owned()).unwrap_or_default()
}
