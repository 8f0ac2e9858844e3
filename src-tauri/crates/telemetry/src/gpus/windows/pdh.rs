//! Fetches the GPU performance counters.

use windows::Win32::System::Performance::{
    PDH_CSTATUS_NEW_DATA, PDH_CSTATUS_VALID_DATA, PDH_FMT_COUNTERVALUE_ITEM_W, PDH_FMT_DOUBLE, PDH_HCOUNTER,
    PDH_HQUERY, PDH_MORE_DATA, PdhAddEnglishCounterW, PdhCloseQuery, PdhCollectQueryData,
    PdhGetFormattedCounterArrayW, PdhOpenQueryW,
};
use windows::core::{PCWSTR, w};

use crate::gpus::counters::{Counters, Instances};

const SUCCESS: u32 = 0;

pub struct Query {
    handle: PDH_HQUERY,
    counters: [Option<PDH_HCOUNTER>; 5],
}

// SAFETY: PDH's handles belong to the process, not to the thread that opened them.
unsafe impl Send for Query {}

impl Query {
    pub fn open() -> Option<Self> {
        let mut handle = PDH_HQUERY::default();
        // SAFETY: a null source means live data, and `handle` outlives the call.
        if unsafe { PdhOpenQueryW(PCWSTR::null(), 0, &mut handle) } != SUCCESS {
            return None;
        }
        let paths = [
            w!("\\GPU Adapter Memory(*)\\Dedicated Usage"),
            w!("\\GPU Adapter Memory(*)\\Shared Usage"),
            w!("\\GPU Process Memory(*)\\Dedicated Usage"),
            w!("\\GPU Process Memory(*)\\Shared Usage"),
            w!("\\GPU Engine(*)\\Utilization Percentage"),
        ];
        let counters = paths.map(|path| {
            let mut counter = PDH_HCOUNTER::default();
            // SAFETY: the query is open, and the path is a constant that ends in NUL.
            (unsafe { PdhAddEnglishCounterW(handle, path, 0, &mut counter) } == SUCCESS).then_some(counter)
        });
        Some(Self { handle, counters })
    }

    /// Utilization is a rate, so the first collection has none.
    pub fn collect(&self) -> Option<Counters> {
        // SAFETY: the query is open until it is dropped.
        if unsafe { PdhCollectQueryData(self.handle) } != SUCCESS {
            return None;
        }
        let [adapter_dedicated, adapter_shared, process_dedicated, process_shared, utilization] =
            self.counters.map(|counter| counter.and_then(instances).unwrap_or_default());
        Some(Counters { adapter_dedicated, adapter_shared, process_dedicated, process_shared, utilization })
    }
}

impl Drop for Query {
    fn drop(&mut self) {
        // SAFETY: the query is open, and is not used again.
        unsafe { PdhCloseQuery(self.handle) };
    }
}

fn instances(counter: PDH_HCOUNTER) -> Option<Instances> {
    let (mut bytes, mut count) = (0, 0);
    // SAFETY: the buffer has the size that PDH asked for. PDH puts the names, each ending in NUL, after the
    // items in that same buffer, which outlives their use. The values are doubles, as requested.
    unsafe {
        if PdhGetFormattedCounterArrayW(counter, PDH_FMT_DOUBLE, &mut bytes, &mut count, None)
            != PDH_MORE_DATA
        {
            return None;
        }
        let room = (bytes as usize).div_ceil(size_of::<PDH_FMT_COUNTERVALUE_ITEM_W>());
        let mut items = vec![PDH_FMT_COUNTERVALUE_ITEM_W::default(); room];
        let buffer = Some(items.as_mut_ptr());
        if PdhGetFormattedCounterArrayW(counter, PDH_FMT_DOUBLE, &mut bytes, &mut count, buffer) != SUCCESS {
            return None;
        }
        let valid = items
            .iter()
            .take(count as usize)
            .filter(|item| matches!(item.FmtValue.CStatus, PDH_CSTATUS_VALID_DATA | PDH_CSTATUS_NEW_DATA));
        Some(
            valid
                .filter_map(|item| Some((item.szName.to_string().ok()?, item.FmtValue.Anonymous.doubleValue)))
                .collect(),
        )
    }
}
