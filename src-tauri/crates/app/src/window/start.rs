//! Making the subjects of a window, and taking up where the last one left off.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_api::Api;
use plimsoll_chat::{ChatState, messages, read_ahead, tools, upkeep};
use plimsoll_core::{Code, Failure, Result, keys};
use plimsoll_library::{EMBEDDER, STARTER};
use plimsoll_runtime::{Host, Installation, Options, Runtime};
use plimsoll_store::{Chats, MOST_CHAT_HITS, Preferences, ZOOM_PERCENTS};
use plimsoll_tasks::{Actor, block_on, blocking, spawn};
use tokio::sync::mpsc::unbounded_channel;
use tokio::sync::watch;

use super::api::{Switch, WindowOwner};
use super::app::{App, ChatWindow, Views};
use super::chat_model::{ChatModel, Load, News};
use super::downloads::Queue;
use super::form::{Editor, FormView};
use super::hub::HubClient;
use super::library::Scanner;
use super::live::Meters;
use super::notices::Notices;
use super::page::Page;
use super::plans::Plans;
use super::preferences::PreferenceStore;
use super::tune::Tuner;
use super::view::{Constants, Event, Field};
use super::{actions, plain_secrets};

/// Reopens the last preset and chat, and loads `model`, or else the last model. It blocks until a page can be shown.
pub fn open(installation: Installation, model: Option<PathBuf>) -> Result<Arc<App>> {
    let home = installation.home.clone();
    let runtime = Runtime::start(Host::new(installation), Options::default());
    let ((stored, mut faults), notices, page) = (Preferences::load(&home), Notices::default(), Page::new());
    faults.extend(home.make_private().err().map(|failure| failure.message));
    notices.report(if faults.is_empty() {
        Ok(())
    } else {
        Err(Failure::new(Code::StorageFailed, faults.join(" ")))
    });
    let database = Chats::open(&home)?;
    runtime.set_idle_limit(stored.idle_seconds);

    let Preferences { settings, preset, recent_models, chat, .. } = stored.clone();
    let form = watch::Sender::new(FormView { settings, preset, recent_models, ..FormView::default() });
    let (model_view, plan, listing, switch) = (
        watch::Sender::default(),
        watch::Sender::default(),
        watch::Sender::default(),
        watch::Sender::default(),
    );
    let views = Views {
        preferences: PreferenceStore::new(home.clone(), stored, notices.clone()),
        notices,
        form: form.subscribe(),
        model: model_view.subscribe(),
        plan: plan.subscribe(),
        listing: listing.subscribe(),
        switch: switch.subscribe(),
        reading_ahead: watch::Sender::default(),
        wake: Arc::default(),
    };
    let parts = || (home.clone(), runtime.clone(), page.clone(), views.clone());
    let tuner = Tuner::new(page.clone());

    let (home, _, page, views) = parts();
    let editor = Actor::spawn(move |address| {
        Editor::new(&home, views.listing, views.preferences, page, form, address)
    });
    let (_, runtime, page, views) = parts();
    let window = Arc::new(ChatWindow { views, page, tuner: tuner.clone() });
    let chats = Actor::spawn(move |address| ChatState::new(database, chat, runtime, window, address));
    let (home, _, page, views) = parts();
    let scanner = Actor::spawn(move |address| Scanner::new(home, page, views.notices, listing, address));
    let (_, runtime, _, views) = parts();
    let tell = pass_on(editor.clone(), chats.clone(), scanner.clone(), views.clone());
    let chat_model = Actor::spawn(move |address| {
        ChatModel::new(runtime, views.form, views.preferences, views.notices, model_view, tell, address)
    });
    let (_, runtime, page, _) = parts();
    let plans = Actor::spawn(move |address| Plans::new(runtime, page, plan, address));
    let (_, _, page, _) = parts();
    let meters = Actor::spawn(move |_| Meters::new(page));
    let ((_, runtime, page, views), (finished, mut arrivals)) = (parts(), unbounded_channel());
    let downloads = Actor::spawn(move |address| {
        Queue::new(runtime.host.installation, page, views.notices, finished, address)
    });
    let (home, runtime, _, Views { form, model: model_view, preferences, notices, listing, .. }) = parts();
    let api = Api::new(
        runtime,
        listing,
        WindowOwner { form, model: model_view, preferences: preferences.clone(), notices },
    );
    let own_api = Arc::clone(&api);
    let switch = Actor::spawn(move |_| Switch::new(own_api, home, preferences, switch));

    let (home, runtime, page, views) = parts();
    let (hardware, hub) = (block_on(runtime.host.hardware())?, HubClient::new(home, page.clone()));
    let app = Arc::new(App {
        runtime,
        hardware,
        page,
        views,
        editor,
        chat_model,
        chats,
        plans,
        meters,
        scanner,
        downloads,
        switch,
        api,
        agent_check: Default::default(),
        tuner,
        hub,
    });
    app.page.show(Event::Constants(constants(&app)));
    let [following, resuming, receiving] = [(); 3].map(|()| Arc::clone(&app));
    spawn(async move { following.follow().await });
    // A model on a sleeping disk must not hold the window up.
    spawn(resume(resuming, model));
    spawn(async move {
        while let Some(arrival) = arrivals.recv().await {
            receiving.views.notices.report(actions::receive_download(&receiving, arrival).await);
        }
    });
    Ok(app)
}

fn pass_on(
    editor: Actor<Editor>,
    chats: Actor<ChatState>,
    scanner: Actor<Scanner>,
    views: Views,
) -> impl Fn(News) + Send + 'static {
    move |news| {
        let notices = views.notices.clone();
        match news {
            News::LoadBegan(model) => {
                let (scanner, views) = (scanner.clone(), views.clone());
                editor.tell(move |editor| {
                    notices.report(editor.note_load(&model));
                    // A file from outside the library's folders joins it, so that a request can name it later.
                    let is_listed =
                        views.listing.borrow().iter().flat_map(|it| &it.models).any(|row| row.path == model);
                    if !is_listed {
                        let opened = views.form.borrow().recent_models.clone();
                        scanner.tell(|scanner| scanner.scan(opened));
                    }
                });
            }
            News::Retry(message) => chats.tell(move |chats| notices.report(messages::retry(chats, message))),
            News::Failed => chats.tell(read_ahead::suspend),
            News::Changed => views.wake.notify_one(),
        }
    }
}

fn constants(app: &App) -> Constants {
    Constants {
        version: env!("CARGO_PKG_VERSION"),
        hardware: app.hardware.clone(),
        fields: keys::ALL.iter().map(|spec| Field { spec: **spec, default: spec.default_value() }).collect(),
        starter_name: STARTER.name,
        embedder_name: EMBEDDER.name,
        data_folder: app.home().root().to_owned(),
        knows_releases: app.runtime.host.installation.packs().release.address.is_some(),
        zoom_percents: ZOOM_PERCENTS.into(),
        most_chat_hits: MOST_CHAT_HITS,
        max_attachment_bytes: plimsoll_attachments::MAX_FILE_BYTES,
    }
}

async fn resume(app: Arc<App>, model: Option<PathBuf>) {
    let (notices, preferences) = (&app.views.notices, app.views.preferences.get());
    notices.report(app.editor.ask(Editor::refresh_presets).await);
    notices.report(upkeep::start(&app.chats).await);
    notices.report(app.downloads.ask(Queue::restore).await);
    notices.report(actions::scan_library(&app).await);
    actions::check_for_update_if_on(&app);
    notices.report(app.chats.ask(tools::resume).await);
    let moving = Arc::clone(&app);
    // A locked keyring waits for its user.
    drop(blocking(move || {
        moving.views.notices.report(plain_secrets::move_to_keyring(&moving));
        Ok(())
    }));
    match model {
        Some(path) => actions::open_model(&app, path).await,
        None if preferences.load_on_start => notices.report(actions::load(&app, Load::IfNeeded, None).await),
        None => notices.change(|shown| shown.is_held_back = preferences.is_held_back),
    }
    // Last, so that no request asks for a load of its own meanwhile.
    let api = app.views.preferences.read(|all| all.api.clone());
    if api.is_on {
        notices.report(actions::set_api(&app, api).await);
    }
}
