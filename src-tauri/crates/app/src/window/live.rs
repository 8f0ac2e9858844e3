//! The once-a-second readings behind the load bar, the list of loaded models and the dashboard.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use plimsoll_core::chat::Reading;
use plimsoll_runtime::{Activity, Instance, InstanceId, Instances, Sample, Usage};
use plimsoll_telemetry::{Chart, History, acceptance_chart};

use super::bars::{Model, Scene, bars};
use super::chat_model::ModelView;
use super::form::FormView;
use super::loaded_models;
use super::page::Page;
use super::plans::PlanView;
use super::view::{Event, Live};

/// All that is drawn, as it is at one moment.
pub struct Moment {
    pub sample: Option<Arc<Sample>>,
    pub instances: Instances,
    pub usage: BTreeMap<InstanceId, Usage>,
    pub form: FormView,
    pub model: ModelView,
    pub plan: PlanView,
    pub reading_ahead: Option<Reading>,
}

pub struct Meters {
    page: Page,
    started: Instant,
    history: History,
    /// The last that went into the history, and when.
    recorded: Option<(Arc<Sample>, Instant)>,
    /// Of the chat's model.
    activity: Activity,
}

impl Meters {
    pub fn new(page: Page) -> Self {
        page.show(Event::Live(Live::default()));
        Self {
            page,
            started: Instant::now(),
            history: History::default(),
            recorded: None,
            activity: Activity::default(),
        }
    }

    pub fn show(&mut self, moment: &Moment) {
        let Moment { sample, instances, form, model, plan, .. } = moment;
        let running = model.instance.as_ref().and_then(|instance| instance.running.as_ref());
        self.activity = running.map(|running| running.activity()).unwrap_or_default();
        let cache_map = running.and_then(|running| running.engine.cache_map());
        let cached_tokens = cache_map.as_ref().map_or(0, |map| map.used_tokens);
        let is_own = |instance: &Instance| model.instance.as_ref().is_some_and(|own| own.id == instance.id);
        let replaced = model.replaced_by(&plimsoll_runtime::ModelSpec::chat(&form.settings));
        let models: Vec<_> = instances
            .iter()
            .filter(|instance| instance.process_id.is_some())
            .map(|instance| Model {
                id: instance.id,
                name: loaded_models::name_of(instance),
                is_own: is_own(instance),
                is_leaving: plan.victims.contains(&instance.id)
                    || replaced == Some(instance.id)
                    || !instance.is_resident(),
                loaded: instance.running.as_ref().map(|running| &running.loaded),
                readings: sample.as_ref().and_then(|sample| sample.of_instances.get(&instance.id)),
            })
            .collect();
        let scene = |sample: &Sample| {
            bars(&Scene {
                readings: &sample.readings,
                devices: plan.survey.as_ref().map_or(&[], |survey| &survey.devices),
                models: &models,
                cached_tokens,
                plan: plan
                    .shown
                    .plan
                    .as_ref()
                    .filter(|_| model.needs_load(&form.settings) || running.is_none()),
                settings: &form.settings,
            })
        };
        let live = Live {
            bars: sample.as_deref().map(scene).unwrap_or_default(),
            cached_tokens: running.map(|_| cached_tokens),
            context_tokens: running.map(|running| running.loaded.context_tokens),
            cache_map,
            reading_ahead: moment.reading_ahead,
            tokens_per_second: self.activity.tokens_per_second.map(|(speed, _)| speed),
        };
        let list = loaded_models::list(instances, model, &moment.usage, &form.presets, &live.bars);
        self.page.refresh(|| Event::Models(list));
        match sample
            .as_ref()
            .filter(|sample| self.recorded.as_ref().is_none_or(|(last, _)| !Arc::ptr_eq(last, sample)))
        {
            Some(sample) => {
                self.record(sample, &live);
                self.page.show(Event::Live(live));
            }
            None => self.page.refresh(|| Event::Live(live)),
        }
    }

    pub fn charts(&self, width: u32, height: u32) -> Vec<Chart> {
        let mut charts = self.history.charts(width, height);
        charts.extend(acceptance_chart(self.activity.all_replies(), width, height));
        charts
    }

    fn record(&mut self, sample: &Arc<Sample>, live: &Live) {
        let before = self.recorded.replace((Arc::clone(sample), Instant::now())).map(|(_, time)| time);
        // The chart has gaps where nothing was written.
        let speed =
            self.activity.tokens_per_second.filter(|(_, time)| before.is_none_or(|before| *time > before));
        self.history.push(plimsoll_telemetry::Sample {
            seconds: self.started.elapsed().as_secs_f64(),
            readings: sample.readings.clone(),
            cached_tokens: live.cached_tokens,
            context_tokens: live.context_tokens,
            tokens_per_second: speed.map(|(speed, _)| speed),
        });
    }
}
