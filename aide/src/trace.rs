//! Reads the file that a built program writes under `ASTERIX_TRACE`, and reduces it to what a screen can show.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Line;

const VERSION: u32 = 1;
const COLUMNS: usize = 1000;
const MAX_CORES: usize = 1024;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    #[error("it is no trace of Asterix")]
    Syntax(#[from] serde_json::Error),
    #[error("it has version {0}, and this release reads version {VERSION}")]
    Version(u32),
    #[error("it has no event for the whole program, or one that does not fit into that")]
    Times,
    #[error("it has events on more than {MAX_CORES} cores")]
    Cores,
    #[error("it is of another program: none of its files is among these")]
    Foreign,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    other_data: Header,
    trace_events: Vec<Event>,
}

#[derive(Deserialize)]
struct Header {
    asterix: u32,
    dropped: u64,
}

/// In microseconds. The program's own has no arguments.
#[derive(Deserialize)]
struct Event {
    name: String,
    ts: f64,
    dur: f64,
    args: Option<Arguments>,
}

#[derive(Deserialize)]
struct Arguments {
    file: Option<u32>,
    line: Option<u32>,
    core: u32,
    busy: f64,
}

#[derive(Debug, Serialize)]
pub struct Trace {
    seconds: f64,
    /// The time in which no shared code ran.
    serial_seconds: f64,
    /// All that the cores did, over the time that it took.
    speedup: f64,
    dropped: u64,
    codes: Vec<Code>,
    cores: Vec<Core>,
}

#[derive(Debug, Serialize)]
struct Code {
    name: String,
    #[serde(flatten)]
    at: Option<Line>,
    /// Summed over the cores.
    seconds: f64,
}

#[derive(Debug, Serialize)]
struct Core {
    number: u32,
    seconds: f64,
    /// From which thousandth of the run to which it mostly runs one of the codes.
    spans: Vec<[usize; 3]>,
}

impl Trace {
    /// `files` has the paths by the digests that stand for them.
    pub fn parse(bytes: &[u8], files: &BTreeMap<u32, String>) -> Result<Trace, TraceError> {
        let File { other_data, trace_events: mut events } = serde_json::from_slice(bytes)?;
        if other_data.asterix != VERSION {
            return Err(TraceError::Version(other_data.asterix));
        }
        let length =
            events.iter().find(|event| event.args.is_none() && event.dur > 0.0).ok_or(TraceError::Times)?.dur;
        if !events.iter().all(|event| event.fits(length)) {
            return Err(TraceError::Times);
        }
        let mut named = events.iter().filter_map(|event| event.args.as_ref()?.file).peekable();
        if named.peek().is_some() && !named.any(|file| files.contains_key(&file)) {
            return Err(TraceError::Foreign);
        }
        events.sort_by(|a, b| a.ts.total_cmp(&b.ts));
        let (mut codes, mut positions) = (Vec::<Code>::new(), BTreeMap::new());
        let (mut busy, mut covered, mut reached) =
            (BTreeMap::<u32, Vec<BTreeMap<usize, f64>>>::new(), 0.0, 0.0_f64);
        for (event, args) in events.iter().filter_map(|event| Some((event, event.args.as_ref()?))) {
            let code = *positions.entry((&event.name, args.file)).or_insert_with(|| {
                let at = args
                    .file
                    .and_then(|file| files.get(&file).cloned())
                    .zip(args.line)
                    .map(|(file, line)| Line { file, line });
                codes.push(Code { name: event.name.clone(), at, seconds: 0.0 });
                codes.len() - 1
            });
            codes[code].seconds += args.busy / 1e6;
            covered += (event.ts + event.dur - reached.max(event.ts)).max(0.0);
            reached = reached.max(event.ts + event.dur);
            let columns = busy.entry(args.core).or_insert_with(|| vec![BTreeMap::new(); COLUMNS]);
            let [start, end] = [event.ts, event.ts + event.dur].map(|time| time / length * COLUMNS as f64);
            for (column, shares) in
                columns.iter_mut().enumerate().take(end.ceil() as usize).skip(start as usize)
            {
                *shares.entry(code).or_default() += (end.min(column as f64 + 1.0) - start.max(column as f64))
                    * args.busy
                    / event.dur.max(1e-3);
            }
            if busy.len() > MAX_CORES {
                return Err(TraceError::Cores);
            }
        }
        let (seconds, serial_seconds) = (length / 1e6, (length - covered).max(0.0) / 1e6);
        let speedup = (serial_seconds + codes.iter().map(|code| code.seconds).sum::<f64>()) / seconds;
        let cores = busy.into_iter().map(|(number, columns)| Core::of(number, &columns, seconds)).collect();
        Ok(Trace { seconds, serial_seconds, speedup, dropped: other_data.dropped, codes, cores })
    }
}

impl Event {
    /// The clocks of two cores may be a little apart.
    fn fits(&self, length: f64) -> bool {
        let (busy, slack) = (self.args.as_ref().map_or(0.0, |args| args.busy), 1.0 + length / 100.0);
        self.ts >= 0.0
            && self.dur >= 0.0
            && (0.0..=self.dur + slack).contains(&busy)
            && self.ts + self.dur <= length + slack
    }
}

impl Core {
    /// Each column has the share of it that each code took.
    fn of(number: u32, columns: &[BTreeMap<usize, f64>], whole: f64) -> Core {
        let (mut spans, mut total) = (Vec::<[usize; 3]>::new(), 0.0);
        for (column, shares) in columns.iter().enumerate() {
            let busy: f64 = shares.values().sum();
            total += busy;
            let Some((&code, _)) = shares.iter().max_by(|a, b| a.1.total_cmp(b.1)).filter(|_| busy >= 0.5)
            else {
                continue;
            };
            match spans.last_mut() {
                Some([_, end, same]) if (*end, *same) == (column, code) => *end += 1,
                _ => spans.push([column, column + 1, code]),
            }
        }
        Core { number, seconds: total / COLUMNS as f64 * whole, spans }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("trace-v1.json");

    #[test]
    fn version_1_opens_whole() {
        let trace = Trace::parse(SAMPLE.as_bytes(), &[(99, "p.c".into())].into()).unwrap();
        assert_eq!((trace.seconds, trace.serial_seconds, trace.speedup, trace.dropped), (1.0, 0.25, 1.5, 3));
        assert_eq!(trace.codes[0].at, Some(Line { file: "p.c".into(), line: 7 }));
        assert_eq!((trace.codes[1].name.as_str(), trace.codes[1].seconds), ("matrix product", 0.25));
        assert_eq!(trace.cores[0].spans, [[250, 750, 0], [750, 1000, 1]]);
        assert_eq!((trace.cores[1].number, trace.cores[1].seconds), (5, 0.5));
    }

    #[test]
    fn other_files_are_refused() {
        let refusal = |text: &str| Trace::parse(text.as_bytes(), &BTreeMap::new()).unwrap_err().to_string();
        assert!(refusal(SAMPLE).contains("another program"));
        assert!(refusal(&SAMPLE.replace("\"busy\":", "\"busy\":-")).contains("does not fit"));
        assert!(refusal(&SAMPLE[..200]).contains("no trace of Asterix"));
        assert!(refusal(&SAMPLE.replace("\"asterix\":1", "\"asterix\":2")).contains("version 2"));
        assert!(refusal(&SAMPLE.replace("1000000.000", "0")).contains("no event for the whole program"));
    }
}
